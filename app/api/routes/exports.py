from collections.abc import Generator
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from app.api.routing import LiveDataset, TheService, router
from app.service import exports
from app.service.exports import MEDIA_TYPES, ExportKind, ExportOptions

routes = router("Exports")


class Download(StreamingResponse):
    """Closes its source when the caller hangs up too, which ends the database's read."""

    def __init__(self, chunks: Generator[bytes], media_type: str, filename: str) -> None:
        super().__init__(
            chunks, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{filename}"'}
        )
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._chunks.close()


@routes.get(
    "/exports/{kind}",
    response_class=Response,
    responses={200: {"content": {media: {} for media in MEDIA_TYPES.values()}}},
)
def export(
    service: TheService, live: LiveDataset, kind: ExportKind, query: Annotated[ExportOptions, Query()]
) -> Response:
    """Everything of one kind, in a form that imports again, or every user's top items."""
    chunks = exports.export(service.home, live, kind, query)
    return Download(chunks, MEDIA_TYPES[query.format], f"{live.dataset.name}-{kind}.{query.format}")
