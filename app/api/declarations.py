"""Decorators with which a route's function tells the `Handler` how to treat it. They go below the route's own."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from app.api.metrics import ModelResults

P = ParamSpec("P")
Reply = TypeVar("Reply")


@dataclass
class Declarations:
    is_quick: Callable[..., bool] | None = None
    results_of: Callable[[Any], Iterable[ModelResults]] | None = None


# By the route's function.
DECLARED: dict[Callable[..., Any], Declarations] = defaultdict(Declarations)


def on_loop_if(is_quick: Callable[..., bool]) -> Callable[[Callable[P, Reply]], Callable[P, Reply]]:
    """Runs the function on the event loop if `is_quick` is true of its arguments, and otherwise on a thread."""

    def decorate(endpoint: Callable[P, Reply]) -> Callable[P, Reply]:
        DECLARED[endpoint].is_quick = is_quick
        return endpoint

    return decorate


def counts_results(
    results_of: Callable[[Any], Iterable[ModelResults]] = lambda reply: [reply],
) -> Callable[[Callable[P, Reply]], Callable[P, Reply]]:
    """Adds each reply's results to the metrics. `results_of` takes a reply that has several lists, and gives those."""

    def decorate(endpoint: Callable[P, Reply]) -> Callable[P, Reply]:
        DECLARED[endpoint].results_of = results_of
        return endpoint

    return decorate
