"""The innermost middleware, which takes a request straight to its route's `Handler`.

FastAPI's router tries every route in turn and sets up dependencies, which costs more than most replies do.
"""

from collections import defaultdict
from collections.abc import Sequence

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.routing import Route


class Dispatch:
    """Answers the requests that match one of `routes`, and passes the others on to FastAPI's router."""

    def __init__(self, app: ASGIApp, routes: Sequence[Route]) -> None:
        self._app = app
        self._routes: dict[tuple[str, int], list[Route]] = defaultdict(list)
        for route in routes:
            for method in route.methods or ():
                self._routes[method, route.path.count("/")].append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # FastAPI's own telemetry learns the route only from its router, which runs the same `Handler`.
        if scope["type"] == "http" and not scope.get("fastapi.telemetry"):
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            for route in self._routes.get((scope["method"], path.count("/")), ()):
                if match := route.path_regex.match(path):
                    scope["route"], scope["endpoint"], scope["path_params"] = route, route.endpoint, match.groupdict()
                    response = await route.handler.respond(Request(scope, receive))
                    await response(scope, receive, send)
                    return
        await self._app(scope, receive, send)
