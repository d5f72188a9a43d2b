"""The decorator with which a route's function has the `Handler` count its results. It goes below the route's own."""

from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

from app.api.metrics import ModelResults

P = ParamSpec("P")
Reply = TypeVar("Reply")
# For each route's function whose results are counted, what gives the lists in its reply.
RESULTS_OF: dict[Callable[..., Any], Callable[[Any], Iterable[ModelResults]]] = {}


def counts_results(
    results_of: Callable[[Any], Iterable[ModelResults]] = lambda reply: [reply],
) -> Callable[[Callable[P, Reply]], Callable[P, Reply]]:
    """Adds each reply's results to the metrics. `results_of` takes a reply that has several lists, and gives those."""

    def decorate(endpoint: Callable[P, Reply]) -> Callable[P, Reply]:
        RESULTS_OF[endpoint] = results_of
        return endpoint

    return decorate
