"""How a request reaches a route function.

This replaces FastAPI's handler, whose work on each parameter is most of the cost of a request. It runs no dependencies,
and gives a function these, by name: its path parameters, `query`, `body`, `request`, `service` and `loaded`. A
coroutine runs on the event loop, and a plain function on a thread.
"""

import inspect
from functools import partial
from typing import Any, get_args, get_type_hints
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from app.api.bodies import reader_for
from app.api.bodies.whole import MAX_JSON_BYTES
from app.api.counting import RESULTS_OF
from app.api.guard import key_needed
from app.api.inputs import QueryReader, limited_body, path_value
from app.api.outputs import json_response
from app.api.overload import Load
from app.api.problems import problem_response
from app.errors import Forbidden, Problem
from app.service.access import token_policy
from app.service.access.keys import Caller, Scope, UserToken
from app.service.data import demo
from app.values import Name, Strict

PARSED_ON_LOOP_BYTES = 64 * 1024


class Handler:
    def __init__(self, route: APIRoute, needed: Scope | None, for_demo: bool) -> None:
        self._for_demo = for_demo
        self._endpoint, self._status, self._needed = route.endpoint, route.status_code or 200, needed
        hints, extra = get_type_hints(route.endpoint, include_extras=True), route.openapi_extra or {}
        self._path = {name: TypeAdapter(hints.get(name, Name)) for name in route.param_convertors}
        self._query = QueryReader(get_args(hints["query"])[0] if "query" in hints else Strict)
        self._body = reader_for(hints["body"]) if "body" in hints else None
        self._body_limit, self._takes_tokens = extra.get("x-max-bytes", MAX_JSON_BYTES), extra.get("x-user-token")
        self._wanted = list(inspect.signature(route.endpoint).parameters)
        self._is_coroutine = inspect.iscoroutinefunction(route.endpoint)
        self._results_of = RESULTS_OF.get(route.endpoint)

    async def respond(self, request: Request) -> Response:
        scope = request.scope
        load: Load = scope["state"]["load"]
        try:
            raw = scope["path_params"]
            if token := self._needed and self._authorised(scope["caller"], self._needed, raw.get("dataset")):
                load.count(token)
            given = {name: path_value(name, adapter, raw[name]) for name, adapter in self._path.items()}
            given["query"] = self._query.parse(scope["query_string"])
            given["request"], given["service"] = request, scope["state"]["service"]
            if self._body is None:
                return await self._answer(scope, given, token)
            with load.holding(scope["caller"]) as grow:
                chunks = []
                async for chunk in limited_body(request, token_policy.MAX_BODY_BYTES if token else self._body_limit):
                    grow(len(chunk))
                    chunks.append(chunk)
                parse = partial(self._body.parse, text := b"".join(chunks))
                chunks.clear()
                given["body"] = parse() if len(text) < PARSED_ON_LOOP_BYTES else await load.on_thread(parse)
                return await self._answer(scope, given, token)
        except Problem as problem:
            return problem_response(problem)

    def _authorised(self, caller: Caller, needed: Scope, raw_dataset: str | None) -> UserToken | None:
        dataset = raw_dataset and unquote(raw_dataset)
        if caller is demo.VISITOR and not (self._for_demo and dataset == demo.DEMO):
            raise key_needed("The demo takes questions, ratings and events with no key. This call needs one.")
        if caller.token is None:
            caller.require(needed, dataset)
        elif not self._takes_tokens or dataset != caller.token.dataset:
            raise Forbidden("A user token only gets lists of items and sends its own events, in its own dataset.")
        return caller.token

    async def _answer(self, scope: Any, given: dict[str, Any], token: UserToken | None) -> Response:
        if self._body and scope.get("caller") is demo.VISITOR:
            # While the body came, the demo may have been deleted, or another dataset may have taken its name.
            scope["head"] = await given["service"].heads.of(demo.DEMO)
            if not await demo.takes_visitors(given["service"], scope["head"]):
                raise key_needed()
        if token or "loaded" in self._wanted:
            given["loaded"] = await given["service"].loaded(given["dataset"], scope["head"])
        if token:
            given["loaded"] = token_policy.TokenPolicy(token, given["loaded"]).admit(given)
        arguments = {name: given[name] for name in self._wanted}
        if self._is_coroutine:
            reply = await self._endpoint(**arguments)
        else:
            reply = await scope["state"]["load"].on_thread(partial(self._endpoint, **arguments))
        if isinstance(reply, Response):
            return reply
        if reply is None:
            return Response(status_code=self._status)
        if self._results_of:
            scope["state"]["counts"].results(given["dataset"], self._results_of(reply))
        return json_response(reply, self._status)
