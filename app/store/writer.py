"""The one writer of a process. Writes that wait together share one commit, and so one flush to disk."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from app.errors import reporting_full_disk
from app.store.database import Database

Part = TypeVar("Part")
T = TypeVar("T")
MAX_WRITES_PER_COMMIT = 256


class _Pending(NamedTuple):
    # Takes any of the parts, and returns a result for each.
    write: Callable[[Connection, list[Any]], Sequence[Any]]
    parts: list[Any]
    future: Future[Any]
    # Whether the future gets a list with the outcome of each part, or the outcome of the only one.
    is_batch: bool

    def resolve(self, outcomes: list[Any]) -> None:
        if self.is_batch:
            self.future.set_result(outcomes)
        elif isinstance(outcomes[0], Exception):
            self.future.set_exception(outcomes[0])
        else:
            self.future.set_result(outcomes[0])


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._queue: SimpleQueue[_Pending | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, write: Callable[[Connection], T]) -> Future[T]:
        """The future resolves once the write is on disk. A write that raises leaves nothing behind."""
        future: Future[T] = Future()
        self._queue.put(_Pending(lambda connection, _: [write(connection)], [None], future, is_batch=False))
        return future

    def submit_batch(
        self, write: Callable[[Connection, list[Part]], Sequence[T]], parts: list[Part]
    ) -> Future[list[T | Exception]]:
        """Stores independent parts with one call of `write`, which returns a result for each.

        The future gives each part's result, or the error of a part that could not be stored.
        """
        future: Future[list[T | Exception]] = Future()
        self._queue.put(_Pending(write, parts, future, is_batch=True))
        return future

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            waiting = [self._queue.get()]
            while len(waiting) < MAX_WRITES_PER_COMMIT and not self._queue.empty():
                waiting.append(self._queue.get())
            if wanted := [pending for pending in waiting if pending and pending.future.set_running_or_notify_cancel()]:
                self._commit(wanted)
            if None in waiting:
                return

    def _commit(self, writes: list[_Pending]) -> None:
        try:
            with self._database.writing() as connection:
                if len(writes) == len(writes[0].parts) == 1:
                    # Alone in its transaction, it needs no savepoint.
                    outcomes = [list(writes[0].write(connection, writes[0].parts))]
                else:
                    outcomes = [self._isolated(connection, pending, pending.parts) for pending in writes]
        except Exception as error:
            outcomes = [[error] * len(pending.parts) for pending in writes]
        for pending, own in zip(writes, outcomes, strict=True):
            pending.resolve(own)

    def _isolated(self, connection: Connection, pending: _Pending, parts: list[Any]) -> list[Any]:
        """Returns each part's result or error. If the parts fail together, each is tried by itself.

        Raises only if the database itself has failed, as on a full disk, which ends the transaction.
        """
        savepoint = connection.begin_nested()
        try:
            with reporting_full_disk():
                results = list(pending.write(connection, parts))
        except Exception as error:
            if self._database.problem_for(error):
                raise
            savepoint.rollback()
            if len(parts) == 1:
                return [error]
        else:
            savepoint.commit()
            return results
        return [outcome for part in parts for outcome in self._isolated(connection, pending, [part])]
