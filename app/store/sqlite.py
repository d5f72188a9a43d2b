"""SQLite, the default."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DBAPIError, OperationalError

from app.errors import DiskFull, Problem, Unavailable, reporting_full_disk
from app.store.database import CALLED_OFF, HEAD, Database, Head, next_read
from app.store.locks import Locks

# A write waits for our own, such as an import, however long they take, and for another program's only this long.
# It waits in short spells, so that it can be called off.
FOREIGN_SECONDS, SPELL_SECONDS = 5, 1
CHECKPOINT_MILLISECONDS = 50
# The file lock that our own writers hold beside the database's, which is how they are told from other programs.
OWN_WRITE = "writer"
LOCKED = "Another program holds the database's write lock. Nothing was stored. End its transaction, and try again."


class Sqlite(Database):
    is_remote = False

    def __init__(self, url: URL, locks: Locks, own_write: str = OWN_WRITE, is_durable: bool = True) -> None:
        super().__init__(url, connect_args={"timeout": SPELL_SECONDS, "isolation_level": None})
        self.leases = self._locks = locks
        event.listen(self.engine, "connect", partial(_configure, "FULL" if is_durable else "NORMAL"))
        self._own_write_name, self._own_write = own_write, locks.named(own_write, per_thread=True)
        self._probe: Any = None
        self._probe_lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, turn: int = 0) -> Iterator[Connection]:
        with _explained(), ExitStack() as past_commit, self.engine.begin() as connection:
            self._lock(connection)
            past_commit.enter_context(self._own_write.acquire(poll_interval=0.001))
            yield connection

    def _lock(self, connection: Connection) -> None:
        ours_at = time.monotonic()
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                if _code(error.orig) != sqlite3.SQLITE_BUSY:
                    raise
            if self.closing.is_set():
                raise CALLED_OFF
            if self._locks.is_held(self._own_write_name):
                ours_at = time.monotonic()
            elif time.monotonic() > ours_at + FOREIGN_SECONDS:
                raise Unavailable(LOCKED)

    def problem_for(self, error: Exception) -> Problem | None:
        return _problem_for(error)

    def head(self, dataset: str) -> Head:
        with self._probe_lock:
            self._probe = self._probe or self.engine.raw_connection()
            return Head(next_read(), *self._probe.driver_connection.execute(HEAD, (dataset,)).fetchall()[0])

    def copy_to(self, path: Path) -> None:
        """Copies the database as of one moment, without holding up any write."""
        with _explained(), self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def empty_log(self) -> bool:
        with _explained(), self.engine.connect() as connection:
            # The first step does the copying beside the writers. The second holds them up, so it waits only briefly.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {CHECKPOINT_MILLISECONDS}").all()
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {SPELL_SECONDS * 1000}").all()

    def close(self) -> None:
        with self._probe_lock:
            if self._probe is not None:
                self._probe.close()
                self._probe = None
        super().close()


def remove_logs(path: Path) -> None:
    """Removes the logs that a lost database left, which SQLite would replay into the next one of that name."""
    for suffix in ("-wal", "-shm", "-journal"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: Exception) -> bool:
    return _code(getattr(error, "orig", error)) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _problem_for(error: Exception) -> Problem | None:
    # The first error may lie behind that of a savepoint which went with the transaction.
    cause: BaseException | None = error
    while cause:
        if _code(cause) == sqlite3.SQLITE_FULL:
            return DiskFull.because()
        if _code(cause) == sqlite3.SQLITE_IOERR:
            return DiskFull.because("The disk is full, over its quota or failing")
        if _code(cause) == sqlite3.SQLITE_BUSY:
            return Unavailable(LOCKED)
        cause = cause.__context__
    return None


@contextmanager
def _explained() -> Iterator[None]:
    """Turns SQLite's failures into a `Problem`. Use it around a whole transaction, since they may roll it back."""
    try:
        with reporting_full_disk():
            yield
    except (DBAPIError, sqlite3.Error) as error:
        if problem := _problem_for(error):
            raise problem from error
        raise


def _configure(synchronous: str, connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode=WAL", f"synchronous={synchronous}", "secure_delete=ON", "journal_size_limit=67108864"):
        connection.execute(f"PRAGMA {pragma}")
