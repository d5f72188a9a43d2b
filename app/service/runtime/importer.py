"""The threads on which a server imports files and undoes imports."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, ParamSpec, TypeVar

from app.store.lanes import Lanes

P = ParamSpec("P")
T = TypeVar("T")
# Each import holds its rows in memory, so only this many datasets import at once.
DATASETS_AT_ONCE = 4
_Task = tuple[Callable[[], Any], Future[Any]]


class Importer:
    """One dataset's tasks run in the order in which they came."""

    def __init__(self, closing: threading.Event) -> None:
        self._closing, self._lanes = closing, Lanes[_Task]("import", DATASETS_AT_ONCE, self._run)

    def submit(self, dataset: str, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        self._lanes.add(dataset, (partial(work, *args, **kwargs), future))
        return future

    def close(self) -> None:
        self._lanes.close()

    def _run(self, _dataset: str, tasks: list[_Task]) -> None:
        [(work, future)] = tasks
        if self._closing.is_set():
            future.cancel()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
