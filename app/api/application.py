"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from app.api.middleware import middleware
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
    models,
    questions,
    records,
    scenarios,
)
from app.service.service import Service
from app.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with Service(settings) as service:
            app.state.service = service
            service.start()
            yield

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
        keys,
        health,
    )
    app = FastAPI(
        title="Likewise",
        summary="A self-hosted recommendation service.",
        version=version("likewise"),
        routes=[route for group in groups for route in group.routes.routes],
        middleware=middleware(settings),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
    )
    handle_problems(app)
    return app
