"""What happens to every request before it is routed."""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.guard import Guard
from app.api.metrics import Counts
from app.api.observer import Observer
from app.api.problems import problem_response
from app.errors import Problem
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
            expose_headers=["Location", "Retry-After", "X-Request-Id"],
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
            Problem(f"The origin {origin} may not call this server. Add it to LIKEWISE_CORS_ORIGINS.", 403)
        )


def with_middleware(app: ASGIApp, settings: Settings, counts: Counts) -> ASGIApp:
    return RawPath(Observer(Cors(Guard(app, settings), settings), settings, counts))
