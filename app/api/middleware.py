"""What happens to every request before it is routed."""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.guard import Guard, origin_refusal
from app.api.metrics import Counts
from app.api.observer import Observer
from app.api.problems import problem_response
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
        origins = [origin for origin in settings.cors_origins if origin != "*" or settings.api_key]
        super().__init__(
            app,
            origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After", "X-Request-Id"],
        )
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With no origin listed, only a preflight needs anything done.
        if self.allow_origins or scope.get("method") == "OPTIONS":
            await super().__call__(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def preflight_response(self, request_headers: Headers) -> Response:
        refusal = origin_refusal(request_headers["origin"], self._settings)
        return problem_response(refusal) if refusal else super().preflight_response(request_headers)


def with_middleware(app: ASGIApp, settings: Settings, counts: Counts) -> ASGIApp:
    return RawPath(Observer(Cors(Guard(app, settings), settings), settings, counts))
