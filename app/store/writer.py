"""The writer of a process. Writes that wait together share one commit, and so one flush to disk.

With SQLite all datasets share one lane, except those that a long write holds: their writes wait in lanes of their own.
With PostgreSQL each dataset always has its own.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from app.errors import reporting_full_disk
from app.store import holds
from app.store.database import SHARED, Database
from app.store.lanes import Lanes

Part = TypeVar("Part")
T = TypeVar("T")
MAX_WRITES_PER_COMMIT, THREADS = 256, 32


class _Pending(NamedTuple):
    # The name of the dataset that it changes, or `SHARED`.
    turn: str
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
        self._lanes = Lanes[_Pending]("writer", THREADS, self._run, MAX_WRITES_PER_COMMIT)

    def submit(self, turn: str, write: Callable[[Connection], T]) -> Future[T]:
        """The future resolves once the write is on disk. A write that raises leaves nothing behind."""
        future: Future[T] = Future()
        self._queue(_Pending(turn, lambda connection, _: [write(connection)], [None], future, is_batch=False))
        return future

    def submit_batch(
        self, turn: str, write: Callable[[Connection, list[Part]], Sequence[T]], parts: list[Part]
    ) -> Future[list[T | Exception]]:
        """Stores independent parts with one call of `write`, which returns a result for each.

        The future gives each part's result, or the error of a part that could not be stored.
        """
        future: Future[list[T | Exception]] = Future()
        self._queue(_Pending(turn, write, parts, future, is_batch=True))
        return future

    def close(self) -> None:
        self._lanes.close()

    def _queue(self, pending: _Pending) -> None:
        is_apart = self._database.is_remote or self._lanes.is_busy(pending.turn)
        self._lanes.add(pending.turn if is_apart else SHARED, pending)

    def _run(self, lane: str, waiting: list[_Pending]) -> None:
        # One that was moved to another lane is running already.
        writes = [each for each in waiting if each.future.running() or each.future.set_running_or_notify_cancel()]
        try:
            with self._database.writing(lane) as connection:
                if lane == SHARED:
                    writes = self._without_held(connection, writes)
                if len(writes) == 1 and len(writes[0].parts) == 1:
                    # Alone in its transaction, it needs no savepoint.
                    outcomes = [list(writes[0].write(connection, writes[0].parts))]
                else:
                    outcomes = [self._isolated(connection, pending, pending.parts) for pending in writes]
        except Exception as error:
            outcomes = [[error] * len(pending.parts) for pending in writes]
        for pending, own in zip(writes, outcomes, strict=True):
            pending.resolve(own)

    def _without_held(self, connection: Connection, writes: list[_Pending]) -> list[_Pending]:
        """Moves the writes that must wait for a long write to lanes of their own, and returns the others."""
        held = {hold.name for hold in holds.every(connection)}
        for pending in writes:
            if pending.turn in held:
                self._lanes.add(pending.turn, pending)
        return [pending for pending in writes if pending.turn not in held]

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
