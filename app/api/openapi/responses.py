"""Which statuses an operation can answer with, and their headers."""

from http import HTTPStatus
from typing import NamedTuple, get_args, get_type_hints

from app.api.guard import HEALTH, key_needed
from app.api.openapi.schemas import SCHEMAS, Json
from app.api.problems import MEDIA_TYPE, problem_document
from app.api.routing import Route


class Refusal(NamedTuple):
    name: str
    meaning: str
    example: str
    header: str | None = None


REFUSALS = {
    400: Refusal(
        "Malformed",
        "The body is not JSON, or it was cut short.",
        "Invalid JSON: EOF while parsing an object at line 1 column 1.",
    ),
    401: Refusal(
        "Unauthorized",
        "The key or token is missing or not valid.",
        key_needed().detail,
        "WWW-Authenticate",
    ),
    403: Refusal(
        "Forbidden",
        "The key or token does not allow this.",
        "This needs a key with the scope 'write', and this key has 'read'.",
    ),
    404: Refusal("NotFound", "Something that the request names does not exist.", "There is no model 'svg'."),
    408: Refusal(
        "TimedOut", "The body stopped coming.", "No part of the body came for 30 seconds. Nothing was stored."
    ),
    409: Refusal(
        "Conflict",
        "The dataset's state does not allow it, as when a model is not trained.",
        "The scenario 'home' uses the model 'compact'. Change or delete it first.",
    ),
    413: Refusal(
        "TooLarge", "The body is over a limit.", "The body is over the limit of 16,777,216 bytes. Send it in parts."
    ),
    422: Refusal(
        "Invalid",
        "A parameter, field or attribute is unknown or not valid.",
        "There is no attribute 'genre'. Did you mean 'genres'?",
    ),
    429: Refusal(
        "TooManyRequests",
        "A user token is over its rate.",
        "A user may make 300 requests a minute. Wait 12 s.",
        "Retry-After",
    ),
    503: Refusal(
        "Unavailable",
        "The server is busy or starting. Try again.",
        "The server is overloaded, and did nothing with this request. Try again in a moment.",
        "Retry-After",
    ),
    507: Refusal("DiskFull", "The server's disk is full. Nothing was stored.", "The disk is full."),
}
HEADERS = {
    name: {"description": description, "schema": {"type": type_}}
    for name, type_, description in [
        ("X-Request-Id", "string", "Names this request in the server's log."),
        ("Location", "string", "The path at which the job is read."),
        ("Retry-After", "integer", "The seconds to wait before trying again."),
        ("WWW-Authenticate", "string", "`Bearer`."),
    ]
}


def _headers(own: str | None) -> Json:
    return {name: {"$ref": f"#/components/headers/{name}"} for name in ("X-Request-Id", own) if name}


PROBLEMS = {
    refusal.name: {
        "description": refusal.meaning,
        "headers": _headers(refusal.header),
        "content": {
            MEDIA_TYPE: {
                "schema": {"$ref": f"{SCHEMAS}ProblemDocument"},
                "example": problem_document(status, refusal.example),
            }
        },
    }
    for status, refusal in REFUSALS.items()
}


def _uses_a_model(route: Route) -> bool:
    hints = get_type_hints(route.endpoint)
    options = (kind for name in ("query", "body") if name in hints for kind in (hints[name], *get_args(hints[name])))
    return "/models/{name}" in route.path or any("model" in getattr(kind, "model_fields", ()) for kind in options)


def _refusals(operation: Json, route: Route) -> list[int]:
    applies = {
        400: "requestBody" in operation,
        401: route.path not in HEALTH,
        403: route.path not in HEALTH,
        404: bool(route.param_convertors),
        408: "requestBody" in operation,
        409: "202" in operation["responses"] or _uses_a_model(route),
        413: "requestBody" in operation,
        422: True,
        429: "x-user-token" in operation,
        503: route.path.startswith("/v1/") or route.path == "/health/ready",
        507: route.methods != {"GET"} and route.changing != "read",
    }
    # A route names any other in its decorator, as `responses={409: {}}`.
    return [status for status in REFUSALS if applies[status] or status in route.responses]


def complete_responses(operation: Json, route: Route) -> None:
    successes = {status: reply for status, reply in sorted(operation["responses"].items()) if status.startswith("2")}
    for status, reply in successes.items():
        reply["headers"] = _headers("Location" if status == "202" else None)
        if reply["description"] == "Successful Response":
            reply["description"] = f"{HTTPStatus(int(status)).phrase}."
        for media_type, content in reply.get("content", {}).items():
            if not content.get("schema"):
                content["schema"] = {"type": "string"} | ({} if "text/" in media_type else {"format": "binary"})
    operation["responses"] = successes | {
        str(status): {"$ref": f"#/components/responses/{REFUSALS[status].name}"}
        for status in _refusals(operation, route)
    }
