"""Routes read as ordinary FastAPI, which also documents them. A `Handler` runs them."""

from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute

from app.api.handler import Handler
from app.api.problems import DOCUMENTED
from app.service.access.keys import Scope
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.values import Name

DATASET = "/v1/datasets/{dataset}"
# Arguments for the decorator of a route that user tokens may call, within their `TokenPolicy`.
FOR_TOKENS: dict[str, Any] = {"openapi_extra": {"x-user-token": True}}
# The same for a route that needs a key even on the demo, though the others of its router do not.
NOT_FOR_DEMO: dict[str, Any] = {"openapi_extra": {"x-demo": False}}


def _given() -> None:
    """Tells FastAPI that a parameter is no part of the request."""


def _given_for(dataset: Name) -> None:
    """The same, and it documents the dataset in the path."""


TheService = Annotated[Service, Depends(_given)]
TheDataset = Annotated[LoadedDataset, Depends(_given_for)]


class Route(APIRoute):
    # The scopes that a GET and any other method need. None is open to all.
    reading: Scope | None = "read"
    changing: Scope = "admin"
    # Whether the routes of this router answer on the demo with no key.
    demo = False

    @property
    def is_for_demo(self) -> bool:
        return bool((self.openapi_extra or {}).get("x-demo", self.demo))

    @cached_property
    def handler(self) -> Handler:
        return Handler(self, self.reading if self.methods == {"GET"} else self.changing, self.is_for_demo)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """For the requests that `Dispatch` leaves to FastAPI's router, such as HEAD."""

        async def respond(request: Request) -> Response:
            return await self.handler.respond(request)

        return respond


def router(
    tag: str, prefix: str = DATASET, reading: Scope | None = "read", changing: Scope = "admin", demo: bool = False
) -> APIRouter:
    route_class = type("Route", (Route,), {"reading": reading, "changing": changing, "demo": demo})
    return APIRouter(prefix=prefix, tags=[tag], route_class=route_class, responses=DOCUMENTED)
