import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive, Scope, Send

from app.api.problems import problem_response
from app.api.routing import TheService, router
from app.errors import Problem
from app.service.data import exports
from app.service.data.exports import MEDIA_TYPES, ExportKind, ExportOptions
from app.service.data.spools import Spool, spooling
from app.values import Name

log = logging.getLogger("likewise")
routes = router("Exports")

# A client that takes nothing for this long is dropped, which frees its export's place and disk space.
STALL_SECONDS = 300


class Download(StreamingResponse):
    """The headers wait for the first bytes, so that a failure before those is an ordinary error."""

    def __init__(self, export: AbstractContextManager[Spool], media_type: str, filename: str) -> None:
        headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
        super().__init__(self._chunks(), media_type=media_type, headers=headers)
        self._export = export

    async def _chunks(self) -> AsyncIterator[bytes]:
        # A thread cannot be interrupted, so each wait is short, in case the client hangs up meanwhile.
        while (chunk := await run_in_threadpool(self._spool.take, 0.2)) is not None:
            if chunk:
                yield chunk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        held: list[Message] = []
        has_begun = False

        async def sending(message: Message) -> None:
            nonlocal has_begun
            held.append(message)
            while held and message["type"] == "http.response.body":
                has_begun = True
                async with asyncio.timeout(STALL_SECONDS):
                    await send(held.pop(0))

        # A reply that is left unfinished has its connection closed, so the client cannot take it for a whole file.
        try:
            with self._export as self._spool:
                await super().__call__(scope, receive, sending)
        except TimeoutError:
            log.warning("An export was dropped, since its client took nothing for %s seconds", STALL_SECONDS)
        except Problem as problem:
            if has_begun:
                log.warning("An export was cut off: %s", problem.detail)
            else:
                await problem_response(problem)(scope, receive, send)


@routes.get(
    "/exports/{kind}",
    response_class=Response,
    responses={200: {"content": {media: {} for media in MEDIA_TYPES.values()}}},
)
def export(service: TheService, dataset: Name, kind: ExportKind, query: Annotated[ExportOptions, Query()]) -> Response:
    """Everything of one kind, in a form that imports again, or every user's top items, or the list log."""
    spool = spooling(exports.export(service, dataset, kind, query), service.installation.locks.scratch())
    return Download(spool, MEDIA_TYPES[query.format], f"{dataset}-{kind}.{query.format}")
