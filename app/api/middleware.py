"""The middleware that every request passes through on its way to a route."""

from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.dispatch import Dispatch
from app.api.guard import Guard
from app.api.problems import problem_response
from app.api.routing import Route
from app.errors import Forbidden
from app.settings import Settings


class RawPath:
    """Routes on the path as it was sent. Decoded first, `/items/a%2Fneighbors` would run the wrong route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("raw_path"):
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self._app(scope, receive, send)


class Cors(CORSMiddleware):
    """A refused preflight says which setting to change."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(
            app,
            settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Date", "Location", "Retry-After", "X-Request-Id"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With no origin listed, only a preflight needs anything done.
        if self.allow_origins or scope.get("method") == "OPTIONS":
            await super().__call__(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def preflight_response(self, request_headers: Headers) -> Response:
        if self.is_allowed_origin(origin := request_headers["origin"]):
            return super().preflight_response(request_headers)
        return problem_response(
            Forbidden(f"The origin {origin} may not call this server. Add it to LIKEWISE_CORS_ORIGINS.")
        )


def own_middleware(settings: Settings, routes: Sequence[Route]) -> list[Middleware]:
    """From the outside in. What `app.add_middleware` adds goes outside all of these."""
    return [Middleware(RawPath), Middleware(Cors, settings), Middleware(Guard, settings), Middleware(Dispatch, routes)]
