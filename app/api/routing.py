"""How a request reaches a route function. Routes read as ordinary FastAPI, which also documents them.

The handler here replaces FastAPI's, whose work on each parameter is most of the cost of a request. It runs no
dependencies, and gives a function these, by name: its path parameters, `query`, `body`, `request`, `service` and
`live`. A plain function runs on a thread, and a coroutine on the event loop.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl, unquote, unquote_to_bytes

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.api.problems import DOCUMENTED
from app.errors import Invalid, Problem, TooLarge, in_words
from app.service.access import Scope
from app.service.live import Live
from app.service.service import Service
from app.values import Name, Strict

MAX_JSON_BYTES = 16 * 1024**2
DATASET = "/v1/datasets/{dataset}"


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _live(request: Request, dataset: Name) -> Live:
    return await _service(request).live(dataset)


TheService = Annotated[Service, Depends(_service)]
LiveDataset = Annotated[Live, Depends(_live)]


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json")


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal = TooLarge(f"The body is over the limit of {limit:,} bytes. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise refusal
        yield chunk


class _Query:
    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        self._repeatable = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}

    def parse(self, text: bytes) -> BaseModel:
        values: dict[str, Any] = {}
        try:
            for name, value in parse_qsl(text.decode(), keep_blank_values=True, errors="strict"):
                if name in self._repeatable:
                    values.setdefault(name, []).append(value)
                elif values.setdefault(name, value) != value:
                    raise Invalid(f"The query parameter {name!r} is given twice. Give it once.")
            return self._model.model_validate(values)
        except UnicodeDecodeError:
            raise Invalid("The query is not percent-encoded UTF-8.") from None
        except ValidationError as error:
            raise Invalid(in_words(error, "query parameter", self._model.model_fields)) from None


class _Body:
    def __init__(self, annotation: Any) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        self._fields = getattr(annotation, "model_fields", ())

    def parse(self, text: bytes) -> Any:
        """Whatever the Content-Type, since `curl -d` sends the wrong one."""
        try:
            return self._adapter.validate_json(text.removeprefix(b"\xef\xbb\xbf") or b"{}", strict=True)
        except ValidationError as error:
            malformed = error.errors(include_input=False)[0]["type"] == "json_invalid"
            raise Problem(in_words(error, "field", self._fields), 400 if malformed else 422) from None


def _path_value(name: str, adapter: TypeAdapter[Any], raw: str) -> Any:
    try:
        return adapter.validate_python(unquote_to_bytes(raw.encode("latin-1")).decode())
    except UnicodeDecodeError:
        raise Invalid(f"The {name} in the path is not percent-encoded UTF-8.") from None
    except ValidationError as error:
        raise Invalid(f"The {name} in the path is not valid: {in_words(error, name)}") from None


class Route(APIRoute):
    # The scopes that a GET and any other method need. None is open to all.
    reading: Scope | None = "read"
    changing: Scope = "admin"

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, status = self.endpoint, self.status_code or 200
        hints = get_type_hints(endpoint, include_extras=True)
        path = {name: TypeAdapter(hints.get(name, Name)) for name in self.param_convertors}
        query = _Query(get_args(hints["query"])[0] if "query" in hints else Strict)
        body = _Body(hints["body"]) if "body" in hints else None
        body_limit = (self.openapi_extra or {}).get("x-max-bytes", MAX_JSON_BYTES)
        wanted = list(inspect.signature(endpoint).parameters)
        call = endpoint if inspect.iscoroutinefunction(endpoint) else partial(asyncio.to_thread, endpoint)

        needed = self.reading if self.methods == {"GET"} else self.changing

        async def handle(request: Request) -> Response:
            if needed:
                dataset = request.path_params.get("dataset")
                request.scope["caller"].require(needed, dataset and unquote(dataset))
            given = {name: _path_value(name, adapter, request.path_params[name]) for name, adapter in path.items()}
            given |= {
                "query": query.parse(request.scope["query_string"]),
                "request": request,
                "service": _service(request),
            }
            if body:
                given["body"] = body.parse(b"".join([chunk async for chunk in limited_body(request, body_limit)]))
            if "live" in wanted:
                given["live"] = await _live(request, given["dataset"])
            reply = await call(**{name: given[name] for name in wanted})
            if isinstance(reply, Response):
                return reply
            return Response(status_code=status) if reply is None else json_response(reply, status)

        return handle


def router(tag: str, prefix: str = DATASET, reading: Scope | None = "read", changing: Scope = "admin") -> APIRouter:
    route_class = type("Route", (Route,), {"reading": reading, "changing": changing})
    return APIRouter(prefix=prefix, tags=[tag], route_class=route_class, responses=DOCUMENTED)
