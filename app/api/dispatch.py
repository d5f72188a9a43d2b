"""Finds a request's route. FastAPI's own layers, which cost more than an answer does, get only what matches none."""

from collections import defaultdict
from collections.abc import Sequence

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.routing import Route


class Dispatch:
    def __init__(self, fallback: ASGIApp, routes: Sequence[Route]) -> None:
        self._fallback = fallback
        self._routes: dict[tuple[str, int], list[Route]] = defaultdict(list)
        for route in routes:
            for method in route.methods or ():
                self._routes[method, route.path.count("/")].append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            for route in self._routes.get((scope["method"], path.count("/")), ()):
                if match := route.path_regex.match(path):
                    scope["route"], scope["path_params"] = route, match.groupdict()
                    response = await route.handler.respond(Request(scope, receive))
                    await response(scope, receive, send)
                    return
        await self._fallback(scope, receive, send)
