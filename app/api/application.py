"""The ASGI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from app.api.load import Load
from app.api.metrics import Counts
from app.api.middleware import middleware
from app.api.openapi.document import publish_document
from app.api.problems import handle_problems
from app.api.routes import (
    datasets,
    evaluations,
    events,
    exports,
    factors,
    health,
    jobs,
    keys,
    metrics,
    models,
    questions,
    records,
    scenarios,
    tokens,
)
from app.service.service import Service
from app.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    counts = Counts()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with Service(settings) as service:
            app.state.service = service
            service.start()
            sharing = asyncio.create_task(counts.share(service.home.run))
            yield
            sharing.cancel()

    # Routes are tried in turn, so the busiest come first.
    groups = (
        questions,
        events,
        records,
        datasets,
        jobs,
        models,
        factors,
        evaluations,
        exports,
        scenarios,
        tokens,
        keys,
        metrics,
        health,
    )
    app = FastAPI(
        title="Likewise",
        summary="A self-hosted recommendation service.",
        version=version("likewise"),
        routes=[route for group in groups for route in group.routes.routes],
        middleware=middleware(settings, counts),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.counts, app.state.load = counts, Load(settings)
    handle_problems(app)
    publish_document(app)
    return app
