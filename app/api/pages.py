"""The dashboard, the API's documentation and the client's script. They hold no data."""

from importlib import resources

from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

# Only pictures, which items link to, may come from other hosts.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data: http: https:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# Any site may load the client's script.
SCRIPT_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "public, max-age=3600",
}


class _Page:
    def __init__(self, name: str) -> None:
        self._file = resources.files("app.web") / name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await Response(self._file.read_bytes(), headers=HEADERS, media_type="text/html")(scope, receive, send)


class _Assets(StaticFiles):
    def __init__(self, package: str, folder: str, headers: dict[str, str] = HEADERS) -> None:
        super().__init__(packages=[(package, folder)])
        self._headers = headers

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(self._headers)
        return response


def pages() -> list[BaseRoute]:
    dashboard = _Page("index.html")
    return [
        *(
            Route(path, dashboard, methods=["GET"])
            for path in ("/", "/import", "/import/", "/keys", "/keys/", "/datasets/{page:path}")
        ),
        Route("/docs", _Page("docs.html"), methods=["GET"]),
        Route("/likewise.js", GZipMiddleware(_Assets("app.web", "assets", SCRIPT_HEADERS)), methods=["GET"]),
        Mount("/assets/swagger", _Assets("fastapi_swagger", "resources")),
        Mount("/assets", _Assets("app.web", "assets")),
    ]
