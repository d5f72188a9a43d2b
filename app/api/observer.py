"""Gives each request an id, times it, and counts it, and logs it if asked."""

import logging
import random
import re
import time

from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.metrics import Counts
from app.logs import request_id
from app.settings import Settings

log = logging.getLogger("likewise")

_HARMLESS_ID = re.compile(rb"[\w.-]{1,64}")


class Observer:
    def __init__(self, app: ASGIApp, settings: Settings, counts: Counts) -> None:
        self._app, self._settings, self._counts = app, settings, counts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        id_ = dict(scope["headers"]).get(b"x-request-id", b"")
        if not _HARMLESS_ID.fullmatch(id_):
            id_ = b"%016x" % random.getrandbits(64)
        request_id.set(id_.decode())

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id_)]
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception:
            # FastAPI raises the error again after `unexpected` has logged and answered it.
            if not status:
                raise
        seconds, route = time.perf_counter() - started, scope.get("route")
        # Templates and known methods only, so that no caller can add series.
        known = isinstance(route, APIRoute) and scope["method"] in (route.methods or ())
        self._counts.request(f"{scope['method']} {route.path}" if route and known else "other", status, seconds)
        if self._settings.access_log:
            # Never the query or the headers, where a key may be.
            about = {"method": scope["method"], "path": scope["path"], "status": status, "ms": round(seconds * 1000, 2)}
            log.info("%(method)s %(path)s %(status)s", about, extra=about)
