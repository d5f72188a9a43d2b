"""SQLite, the default."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import URL, Connection, event, inspect
from sqlalchemy.exc import DBAPIError, OperationalError

from app.errors import DiskFull, Problem, Unavailable, reporting_full_disk
from app.store import deletions, holds, rollback, tables
from app.store.database import CALLED_OFF, HEAD, REST_SECONDS, SHARED, Database, Head, Step, next_read
from app.store.locks import Locks

# A write waits for our own, however long they take, and for another program's only this long.
FOREIGN_SECONDS = 5
# It waits in short spells, so that it can be called off. Any other statement waits `BUSY_SECONDS` for a lock.
SPELL_MILLISECONDS, BUSY_SECONDS = 3, 1
# A long write stops when the disk has no more room than this, since taking its steps back needs some.
RESERVED_BYTES = 128 * 2**20
STEP_CACHE_KIB = 128 * 2**10
CHECKPOINT_MILLISECONDS = 50
# The file lock that our own writers hold beside the database's, which is how they are told from other programs.
OWN_WRITE = "writer"
LOCKED = "Another program holds the database's write lock. Nothing was stored. End its transaction, and try again."


class Sqlite(Database):
    is_remote = False

    def __init__(self, url: URL, locks: Locks, own_write: str = OWN_WRITE, is_durable: bool = True) -> None:
        super().__init__(url, connect_args={"timeout": BUSY_SECONDS, "isolation_level": None})
        self.leases = self._locks = locks
        event.listen(self.engine, "connect", partial(_configure, "FULL" if is_durable else "NORMAL"))
        self._own_write_name, self._own_write = own_write, locks.named(own_write, per_thread=True)
        self._has_holds = False
        self._probe: Any = None
        self._probe_lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            # Before its migration, a database has no table of holds.
            self._has_holds = self._has_holds or inspect(connection).has_table(tables.holds.name)
            if self._has_holds:
                holds.hide_unfinished(connection)
            yield connection

    @contextmanager
    def writing(self, turn: str = SHARED) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            connection.execution_options(turn=turn)
            with self._transaction(connection):
                if is_free := turn == SHARED or not holds.find(connection, turn):
                    yield connection
            if not is_free:
                with self.holding(turn), self._transaction(connection):
                    yield connection

    @contextmanager
    def _transaction(self, connection: Connection) -> Iterator[None]:
        with ExitStack() as past_commit:
            try:
                self._lock(connection)
                past_commit.enter_context(self._own_write.acquire(poll_interval=0.001))
                yield
                connection.commit()
            except BaseException:
                connection.rollback()
                raise

    def _lock(self, connection: Connection) -> None:
        ours_at = looked_at = time.monotonic()
        driver = connection.connection.cursor()
        # Left to itself, SQLite would try ever more seldom, and miss the rests between the steps of a long write.
        driver.execute(f"PRAGMA busy_timeout = {SPELL_MILLISECONDS}")
        try:
            while True:
                try:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    return
                except OperationalError as error:
                    if _code(error.orig) != sqlite3.SQLITE_BUSY:
                        raise
                if self.closing.is_set():
                    raise CALLED_OFF
                # Looking takes the lock for a moment, so frequent looks would take each other for writes.
                if (moment := time.monotonic()) < looked_at + BUSY_SECONDS:
                    continue
                looked_at = moment
                if self._locks.is_held(self._own_write_name):
                    ours_at = moment
                elif moment > ours_at + FOREIGN_SECONDS:
                    raise Unavailable(LOCKED)
        finally:
            driver.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def _lock_of(self, dataset: str) -> BaseFileLock:
        """It lies beside the database, or a process of another home would take a live long write for a dead one."""
        path = Path(self.engine.url.database or "").resolve()
        # In hexadecimal, since some file systems do not tell capitals from small letters.
        return FileLock(path.with_name(f"{path.stem}-locks") / f"{dataset.encode().hex()}.lock", thread_local=False)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Waits until no long write has this dataset, and keeps any other from beginning. It takes no write lock."""
        lock = self._lock_of(name)
        while not lock.is_locked:
            with suppress(Timeout):
                lock.acquire(timeout=0.2, poll_interval=0.01)
            if self.closing.is_set() and not lock.is_locked:
                raise CALLED_OFF
        try:
            self.roll_back(name)
            yield
        finally:
            lock.release()

    def roll_back(self, name: str) -> None:
        """Takes back any unfinished long write of this name, or ends a deletion. The caller must be `holding` it."""
        with self.connection_for_steps() as connection:
            if hold := holds.find(connection, name):
                remove = deletions.clear if deletions.is_deletion(hold) else rollback.roll_back
                remove(connection, self.steps_on(connection), hold)

    def finish(self, hold: str) -> None:
        with self.holding(hold):
            pass

    def recover(self) -> None:
        with self.reading() as connection:
            names = [hold.name for hold in holds.every(connection)]
        for name in names:
            with suppress(Timeout), self._lock_of(name).acquire(blocking=False):
                self.roll_back(name)

    @contextmanager
    def connection_for_steps(self) -> Iterator[Connection]:
        """It reads the tables as they are, outside any transaction. Its commits do not wait for the disk."""
        with _explained(), self.engine.connect() as connection:
            # It is closed afterwards, with its settings and temporary tables.
            connection.detach()
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
            connection.exec_driver_sql(f"PRAGMA cache_size = -{STEP_CACHE_KIB}")
            yield connection

    def steps_on(self, connection: Connection, leaving_room: bool = False) -> Step:
        """Steps for such a connection. One that is opened inside another is part of it."""
        is_open, ended_at = False, 0.0

        @contextmanager
        def step() -> Iterator[None]:
            nonlocal is_open, ended_at
            if is_open:
                yield
                return
            if self.closing.wait(max(ended_at + REST_SECONDS - time.monotonic(), 0)):
                raise CALLED_OFF
            if leaving_room and self._free_bytes() < RESERVED_BYTES:
                raise DiskFull.because()
            is_open = True
            try:
                with self._transaction(connection):
                    yield
            finally:
                is_open, ended_at = False, time.monotonic()

        return step

    def has_room_for_steps(self) -> bool:
        """On a disk that is nearly full, one transaction is better. If it fails, it gives all of its space back."""
        return self._free_bytes() > 2 * RESERVED_BYTES

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.engine.url.database or "").free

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
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}").all()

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
