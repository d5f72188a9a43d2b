"""The dashboard and the API's documentation. They hold no data, and load nothing from anywhere else."""

from importlib import resources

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


class _Page:
    def __init__(self, name: str) -> None:
        self._file = resources.files("app.web") / name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await Response(self._file.read_bytes(), headers=HEADERS, media_type="text/html")(scope, receive, send)


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def pages() -> list[BaseRoute]:
    dashboard = _Page("index.html")
    return [
        *(
            Route(path, dashboard, methods=["GET"])
            for path in ("/", "/import", "/import/", "/keys", "/keys/", "/datasets/{page:path}")
        ),
        Route("/docs", _Page("docs.html"), methods=["GET"]),
        Mount("/assets/swagger", _Assets(packages=[("fastapi_swagger", "resources")])),
        Mount("/assets", _Assets(packages=[("app.web", "assets")])),
    ]
