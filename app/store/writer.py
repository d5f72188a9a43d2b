"""The one writer of a process. Writes that wait together share one commit, and so one flush to disk."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from sqlalchemy import Connection

from app.errors import Problem
from app.store.database import Database

T = TypeVar("T")
Pending = tuple[Callable[[Connection], Any], Future[Any]]
MAX_SHARED = 256


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._queue: SimpleQueue[Pending | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, write: Callable[[Connection], T]) -> Future[T]:
        """The future resolves once the write is on disk. A write that raises leaves nothing behind."""
        future: Future[T] = Future()
        self._queue.put((write, future))
        return future

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            waiting = [self._queue.get()]
            while len(waiting) < MAX_SHARED and not self._queue.empty():
                waiting.append(self._queue.get())
            if batch := [entry for entry in waiting if entry and entry[1].set_running_or_notify_cancel()]:
                self._commit(batch)
            if None in waiting:
                return

    def _commit(self, batch: list[Pending]) -> None:
        try:
            with self._database.writing() as connection:
                # A write that is alone in its transaction needs no savepoint.
                outcomes = [_attempt(write, connection) if len(batch) > 1 else write(connection) for write, _ in batch]
        except Exception as error:
            if len(batch) == 1 or isinstance(error, Problem):
                for _, future in batch:
                    future.set_exception(error)
                return
            # One write's fault must not fail the others.
            for entry in batch:
                self._commit([entry])
            return
        for (_, future), outcome in zip(batch, outcomes, strict=True):
            (future.set_exception if isinstance(outcome, Problem) else future.set_result)(outcome)


def _attempt(write: Callable[[Connection], Any], connection: Connection) -> Any:
    try:
        with connection.begin_nested():
            return write(connection)
    except Problem as problem:
        return problem
