"""The ASGI application."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.metrics import Counts
from app.api.middleware import own_middleware
from app.api.observer import Observer
from app.api.openapi.document import publish_document
from app.api.overload import Load
from app.api.pages import pages
from app.api.problems import unexpected, unrouted
from app.api.routes import (
    algorithms,
    config,
    datasets,
    evaluations,
    events,
    exports,
    factors,
    health,
    imports,
    jobs,
    keys,
    metrics,
    models,
    outcomes,
    questions,
    records,
    scenarios,
    segments,
    tokens,
)
from app.api.routing import Route
from app.service.access.keys import Keyring, make_first_key
from app.service.service import Service
from app.settings import Settings

log = logging.getLogger("likewise")


class Application(FastAPI):
    """The `Observer` goes around FastAPI's whole stack, so that even the reply to an error has a request id."""

    observer: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.observer(scope, receive, send)


def create_app(settings: Settings) -> FastAPI:
    counts = Counts()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
        with Service(settings) as service:
            if make_first_key(service.installation):
                log.info("Made an admin key, and saved it in %s. `likewise keys show` prints it.", settings.key_file)
            # This worker or another may have made the key since the keys were read.
            service.keyring = Keyring(service.installation)
            loop = asyncio.get_running_loop()
            service.recorder.on_drop = lambda count: loop.call_soon_threadsafe(counts.dropped, count)
            service.start()
            sharing = asyncio.create_task(counts.share(service.installation.run))
            yield {"service": service, "load": Load(settings), "counts": counts}
            sharing.cancel()

    # Routes are tried in turn, so the busiest come first.
    groups = (
        questions,
        events,
        records,
        segments,
        datasets,
        config,
        imports,
        jobs,
        models,
        algorithms,
        factors,
        evaluations,
        exports,
        scenarios,
        outcomes,
        tokens,
        keys,
        metrics,
        health,
    )
    routes = [route for group in groups for route in group.routes.routes if isinstance(route, Route)]
    app = Application(
        title="Likewise",
        summary="A self-hosted recommendation service.",
        version=version("likewise"),
        routes=[*routes, *pages()],
        middleware=own_middleware(settings, routes),
        exception_handlers={HTTPException: unrouted, Exception: unexpected},
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.observer = Observer(partial(FastAPI.__call__, app), settings, counts)
    publish_document(app)
    return app
