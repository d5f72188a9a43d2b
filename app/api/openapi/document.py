"""Puts the document together."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app.api.guard import HEALTH
from app.api.openapi.examples import add_examples
from app.api.openapi.parameters import as_sent
from app.api.openapi.responses import HEADERS, PROBLEMS, complete_responses
from app.api.openapi.schemas import Json, completed, with_readable_names
from app.api.routing import Route

INTRODUCTION = """\
The examples use the dataset `demo`, which `likewise serve --demo` loads. From the server's own machine, its
questions, ratings and events need no key. For every other call, press **Authorize** and paste the key that
`likewise keys show` prints.

- An id is text or a whole number: `9` and `"9"` are one id. Percent-encode it in a path.
- Writes create datasets, users, items and attributes as needed, and show in the next answer.
- Errors are RFC 9457 problem documents. An unknown parameter, field or attribute is a 422.
- Where a reply has a `next_cursor`, pass that as `cursor` for more.
- Long work is a job, answered with 202. With `wait=true` the call returns the finished job, or its problem.
"""
TAGS = {
    "Questions": "Recommendations, predictions, neighbors and profiles, on the user's history as it is now.",
    "Ratings and events": "What users did. A retried write counts once if it has a time or an order.",
    "Items and users": "The catalog and the people, with their attributes.",
    "Datasets": "A dataset is one tenant, with its own users, items, settings and models.",
    "Imports and jobs": "Loading files, and following long work.",
    "Models": "Defining, training and looking into models. Every dataset starts with a set of them.",
    "Evaluations": "Comparing models on held-out data.",
    "Exports": "What is stored, or every user's list, as a file.",
    "Scenarios": "A list's options, stored under a name.",
    "Outcomes": "What the lists earned: reports, and experiments that compare variants.",
    "Keys": "Who may call, and what they may do.",
    "Operations": "For whatever runs and watches the server.",
}
BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "A key, or a user token on operations marked `x-user-token`. "
    "`likewise keys show` prints the admin key. From the server's own machine, operations marked `x-demo` need none "
    "on the dataset that `--demo` loaded.",
}


def _complete(operation: Json, route: Route) -> None:
    operation["operationId"] = route.name
    operation["summary"] = route.summary or route.name.replace("_", " ").capitalize()
    operation["security"] = [] if route.path in HEALTH else [{"bearer": []}]
    if route.is_for_demo:
        operation["x-demo"] = True
    operation["parameters"] = [as_sent(parameter, route.path) for parameter in operation.get("parameters", ())]
    complete_responses(operation, route)
    add_examples(operation)


def _document(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title,
        version=app.version,
        summary=app.summary,
        description=INTRODUCTION,
        routes=app.routes,
        tags=[{"name": name, "description": description} for name, description in TAGS.items()],
    )
    for route in app.routes:
        if isinstance(route, Route) and route.include_in_schema:
            for method in route.methods or ():
                _complete(document["paths"][route.path_format][method.lower()], route)
    document["components"] = {
        "schemas": completed(document["components"]["schemas"]),
        "responses": PROBLEMS,
        "headers": HEADERS,
        "securitySchemes": {"bearer": BEARER},
    }
    return with_readable_names(document)


def publish_document(app: FastAPI) -> None:
    """Has the app serve the completed document, which is built at its first use so as not to slow the start."""

    @cache
    def openapi() -> dict[str, Any]:
        return _document(app)

    app.openapi = openapi  # type: ignore[method-assign]
