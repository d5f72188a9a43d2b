"""The one writer of a process. Writes that wait together share one commit, and so one flush to disk."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from app.errors import Problem
from app.store.database import Database

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Part = TypeVar("Part")
MAX_SHARED = 256


class _Pending(NamedTuple):
    write: Callable[[Connection, Any, list[Any]], Sequence[Any]]
    key: Hashable
    part: Any
    future: Future[Any]


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._queue: SimpleQueue[_Pending | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, write: Callable[[Connection], T]) -> Future[T]:
        """The future resolves once the write is on disk. A write that raises leaves nothing behind."""
        return self.submit_part(lambda connection, _key, _parts: [write(connection)], None, None)

    def submit_part(
        self, write: Callable[[Connection, Key, list[Part]], Sequence[T]], key: Key, part: Part
    ) -> Future[T]:
        """Parts that wait with the same function and key go into one call of it, which gives a result for each."""
        future: Future[T] = Future()
        self._queue.put(_Pending(write, key, part, future))
        return future

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            waiting = [self._queue.get()]
            while len(waiting) < MAX_SHARED and not self._queue.empty():
                waiting.append(self._queue.get())
            if batch := [entry for entry in waiting if entry and entry.future.set_running_or_notify_cancel()]:
                self._commit(batch)
            if None in waiting:
                return
            # Or the last bodies would stay in memory until the next write.
            del waiting, batch

    def _commit(self, batch: list[_Pending]) -> None:
        groups = defaultdict(list)
        for entry in batch:
            groups[entry.write, entry.key].append(entry)
        try:
            with self._database.writing() as connection:
                outcomes = [each for group in groups.values() for each in _attempt(group, connection, len(batch) == 1)]
        except Exception as error:
            if len(batch) == 1 or isinstance(error, Problem):
                for entry in batch:
                    entry.future.set_exception(error)
                return
            # One write's fault must not fail the others.
            for entry in batch:
                self._commit([entry])
            return
        for entry, outcome in outcomes:
            (entry.future.set_exception if isinstance(outcome, Problem) else entry.future.set_result)(outcome)


def _attempt(group: list[_Pending], connection: Connection, alone: bool = False) -> list[tuple[_Pending, Any]]:
    """A write that is alone in its transaction needs no savepoint."""
    try:
        with nullcontext() if alone else connection.begin_nested():
            return list(zip(group, group[0].write(connection, group[0].key, [e.part for e in group]), strict=True))
    except Problem as problem:
        if alone:
            raise
        if len(group) == 1:
            return [(group[0], problem)]
    return [each for entry in group for each in _attempt([entry], connection)]
