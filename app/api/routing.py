"""How a request reaches a route function. Routes read as ordinary FastAPI, which also documents them.

The handler here replaces FastAPI's, whose work on each parameter is most of the cost of a request. It runs no
dependencies, and gives a function these, by name: its path parameters, `query`, `body`, `request`, `service` and
`live`. A plain function runs on a thread, and a coroutine on the event loop.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl, unquote, unquote_to_bytes

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.api.load import Load
from app.api.problems import DOCUMENTED
from app.errors import Invalid, Problem, TooLarge, in_words
from app.service import confinement
from app.service.access import Caller, Scope, UserToken
from app.service.live import Live
from app.service.service import Service
from app.values import Name, Strict

MAX_JSON_BYTES = 16 * 1024**2
PARSED_ON_LOOP_BYTES = 64 * 1024
SILENCE_SECONDS = 30
# Arguments for the decorator of a route that user tokens may call, within their `Confinement`.
FOR_TOKENS: dict[str, Any] = {"openapi_extra": {"x-user-token": True}}
F = TypeVar("F", bound=Callable[..., Any])
_OFTEN_QUICK: set[Callable[..., Any]] = set()
DATASET = "/v1/datasets/{dataset}"


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _live(request: Request, dataset: Name) -> Live:
    return await _service(request).live(dataset)


TheService = Annotated[Service, Depends(_service)]
LiveDataset = Annotated[Live, Depends(_live)]


def often_quick(endpoint: F) -> F:
    """It is tried on the event loop, and begun again on a thread at any step that `may_take_long`."""
    _OFTEN_QUICK.add(endpoint)
    return endpoint


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json")


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal = TooLarge(f"The body is over the limit of {limit:,} bytes. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    size, chunks = 0, request.stream()
    while True:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Problem(f"No part of the body came for {SILENCE_SECONDS} seconds. Nothing was stored.", 408) from None
        if chunk is None:
            return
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


def _authorised(request: Request, needed: Scope, takes_tokens: bool) -> UserToken | None:
    caller: Caller = request.scope["caller"]
    dataset = (name := request.path_params.get("dataset")) and unquote(name)
    if caller.token is None:
        caller.require(needed, dataset)
    elif not takes_tokens or dataset != caller.token.dataset:
        raise Problem("A user token only gets lists of items and sends its own events, in its own dataset.", 403)
    return caller.token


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
        on_loop = inspect.iscoroutinefunction(endpoint)
        tried_on_loop = endpoint in _OFTEN_QUICK
        needed = self.reading if self.methods == {"GET"} else self.changing
        takes_tokens = (self.openapi_extra or {}).get("x-user-token", False)

        async def handle(request: Request) -> Response:
            load: Load = request.app.state.load
            token = _authorised(request, needed, takes_tokens) if needed else None
            if token:
                load.count(token)
            given = {name: _path_value(name, adapter, request.path_params[name]) for name, adapter in path.items()}
            given |= {
                "query": query.parse(request.scope["query_string"]),
                "request": request,
                "service": _service(request),
            }
            if body is None:
                return await answer(request, given, token)
            limit = confinement.MAX_BODY_BYTES if token else body_limit
            with load.holding(request.scope["caller"]) as grow:
                chunks = []
                async for chunk in limited_body(request, limit):
                    grow(len(chunk))
                    chunks.append(chunk)
                text = b"".join(chunks)
                parse = partial(body.parse, text)
                given["body"] = parse() if len(text) < PARSED_ON_LOOP_BYTES else await load.on_thread(parse)
                return await answer(request, given, token)

        async def answer(request: Request, given: dict[str, Any], token: UserToken | None) -> Response:
            state, confined = request.app.state, None
            if token or "live" in wanted:
                given["live"] = await _live(request, given["dataset"])
            if token:
                confined = confinement.Confinement(token, given["live"])
                confined.admit(given)
            call = partial(endpoint, **{name: given[name] for name in wanted})
            if on_loop:
                reply = await call()
            else:
                reply = (tried_on_loop and state.load.on_loop(call)) or await state.load.on_thread(call)
            if isinstance(reply, Response):
                return reply
            if reply is None:
                return Response(status_code=status)
            if confined:
                confined.redact(reply)
            if "model" in reply or "recommendations" in self.path:
                state.counts.results(given["dataset"], reply)
            return json_response(reply, status)

        return handle


def router(tag: str, prefix: str = DATASET, reading: Scope | None = "read", changing: Scope = "admin") -> APIRouter:
    route_class = type("Route", (Route,), {"reading": reading, "changing": changing})
    return APIRouter(prefix=prefix, tags=[tag], route_class=route_class, responses=DOCUMENTED)
