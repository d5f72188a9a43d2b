"""PostgreSQL, for servers on several machines. Advisory locks give it one writer for each dataset, and its leases."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from app.errors import DiskFull, Invalid, Problem, Unavailable
from app.store.database import CALLED_OFF, HEAD, SHARED, Database, Head, next_read
from app.store.holds import WRITER, lock_key

log = logging.getLogger("likewise")

# The first halves of advisory locks' keys. `holds` has two more.
TRAINER, PROCESS, STORE = range(WRITER + 1, WRITER + 4)
# The locks of a machine that has vanished are freed after about 25 seconds. These are set by a statement, because
# poolers refuse them at start-up. What the URL's `options` have set stays.
SESSION = """
    SELECT set_config(name, wanted, false)
    FROM (VALUES ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
        ('TimeZone', 'UTC')) AS session (name, wanted)
    JOIN pg_settings USING (name) WHERE source <> 'client'
"""
CONNECTING = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    "client_encoding": "utf8",
    # A generic plan cannot know that few rows have changed since a version, and would read them all.
    "prepare_threshold": None,
}
RENEWAL_SECONDS = 0.5
# After the database has been away, other processes get this long to take their leases again.
GRACE_SECONDS = 3
FROZEN_AFTER_MILLISECONDS = 600_000
# Each statement must see what the writer before has committed, whatever the server's default. A writer waits in short
# spells, so that it can be called off, and loses its turn if its process freezes.
_TAKING_TURN = f"""
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '2s';
    SELECT pg_advisory_xact_lock({WRITER}, {{}});
    SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = {{}}
"""
PASSING_FAULTS = {
    "40P01": "This write and another each waited for a row that the other had locked.",
    "25P03": "This process stood still for so long that its write lost its turn.",
    "25006": "The database takes no writes: it is a standby, or set to read only.",
    "57014": "The database cancelled a statement, by its statement_timeout or at an administrator's request.",
}
SETUP_FAULTS = {
    "42501": "The URL's role must own the database: CREATE DATABASE likewise OWNER likewise.",
    "42P07": "Likewise needs a database of its own.",
}
_HELD = """
    SELECT objid::bigint FROM pg_locks
    WHERE locktype = 'advisory' AND classid = %s AND objsubid = 2 AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def _problem_for(error: Exception) -> Problem | None:
    cause = getattr(error, "orig", error)
    state = getattr(cause, "sqlstate", None) or ""
    if state == "53100":
        return DiskFull.because("The database's disk is full")
    if state in PASSING_FAULTS:
        return Unavailable(f"{PASSING_FAULTS[state]} Nothing was stored.")
    # No answer, a broken connection, too many of them, or a server that is stopping or starting.
    if isinstance(cause, psycopg.OperationalError) and state[:2] in ("", "08", "28", "3D", "53", "57"):
        log.warning("The database cannot be reached: %s", str(cause).splitlines()[0])
        return Unavailable("The database cannot be reached: it is down, or its URL is wrong. The log says which.")
    if state in SETUP_FAULTS:
        return Problem(f"PostgreSQL refused: {str(cause).splitlines()[0]}. {SETUP_FAULTS[state]}")
    return None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        if problem := _problem_for(error):
            raise problem from error
        raise


def _set_up(connection: Any, _: object) -> None:
    connection.execute(SESSION)
    connection.commit()


def _replace_if_read_only(context: ExceptionContext) -> None:
    """A connection stays read-only after the database has ceased to be, so the pool must make new ones."""
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True


class _Session:
    """A kept connection, which is made again when it has broken."""

    def __init__(self, database: "Postgres") -> None:
        self._database, self._lock = database, threading.Lock()
        self._connection: Any = None
        # Statements that each new connection begins with.
        self.openers = [SESSION]
        self.generation, self.mended_at = 0, -math.inf

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock, _explained():
            if self._connection is not None:
                with suppress(psycopg.OperationalError):
                    return list(self._connection.execute(query, parameters))
            self._close()
            engine = self._database.engine
            arguments, options = engine.dialect.create_connect_args(engine.url)
            self._connection = psycopg.connect(*arguments, **self._database.connecting | dict(options), autocommit=True)
            self.mended_at = time.monotonic() if self.generation else self.mended_at
            self.generation += 1
            for opener in self.openers:
                self._connection.execute(opener)
            return list(self._connection.execute(query, parameters))

    def _close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        with self._lock:
            self._close()


class AdvisoryLeases:
    """Leases as advisory locks. A restart of the database ends them all, and each process then takes its own again."""

    def __init__(self, database: "Postgres", process: str) -> None:
        self.process, self._session, self._closing = process, _Session(database), database.closing
        self._leading_in = 0
        self._hold(PROCESS, process)
        self._keeper = threading.Thread(target=self._keep, name="leases", daemon=True)
        self._keeper.start()

    def _hold(self, kind: int, name: str) -> None:
        self._session.rows(statement := f"SELECT pg_advisory_lock_shared({kind}, {lock_key(name)})")
        self._session.openers.append(statement)

    def _keep(self) -> None:
        while not self._closing.wait(RENEWAL_SECONDS):
            try:
                self._session.rows("SELECT 1")
            except Problem:
                self._closing.wait(RENEWAL_SECONDS)

    def _held(self, kind: int) -> set[int]:
        return {key for (key,) in self._session.rows(_HELD, kind)}

    def is_alive(self, process: str) -> bool:
        return lock_key(process) in self._held(PROCESS) or time.monotonic() < self._session.mended_at + GRACE_SECONDS

    def others_are_alive(self) -> bool:
        return self._held(PROCESS) != {lock_key(self.process)}

    def shares_store(self, identity: Callable[[], str]) -> bool:
        self._hold(STORE, own := identity())
        return self._held(STORE) == {lock_key(own)}

    def lead(self) -> bool:
        if (
            self._leading_in != self._session.generation
            and self._session.rows(f"SELECT pg_try_advisory_lock({TRAINER}, 0)")[0][0]
        ):
            self._leading_in = self._session.generation
        return self._leading_in == self._session.generation

    def resign(self) -> None:
        if self._leading_in == self._session.generation:
            self._leading_in = 0
            with suppress(Problem):
                self._session.rows(f"SELECT pg_advisory_unlock({TRAINER}, 0)")

    def close(self) -> None:
        self._keeper.join()
        self._session.close()


class Postgres(Database):
    is_remote = True
    leases: AdvisoryLeases

    def __init__(self, url: URL, process: str) -> None:
        # What the URL says comes first.
        self.connecting: dict[str, Any] = {name: value for name, value in CONNECTING.items() if name not in url.query}
        super().__init__(url.set(drivername="postgresql+psycopg"), connect_args=self.connecting, pool_pre_ping=True)
        event.listen(self.engine, "connect", _set_up)
        event.listen(self.engine, "handle_error", _replace_if_read_only)
        self._probe = _Session(self)
        try:
            [(encoding,)] = self._probe.rows("SHOW server_encoding")
        except psycopg.ProgrammingError as error:
            raise Invalid(f"The database's URL is not valid: {str(error).strip()}.") from None
        if encoding != "UTF8":
            self._probe.close()
            raise Invalid(f"The database is in {encoding}, which cannot hold all text. Create it with ENCODING 'UTF8'.")
        self.leases = AdvisoryLeases(self, process)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @contextmanager
    def writing(self, turn: str = SHARED) -> Iterator[Connection]:
        with _explained(), self.engine.begin() as connection:
            while True:
                try:
                    connection.exec_driver_sql(_TAKING_TURN.format(lock_key(turn), FROZEN_AFTER_MILLISECONDS))
                    break
                except DBAPIError as error:
                    if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
                        raise
                if self.closing.is_set():
                    raise CALLED_OFF
                connection.exec_driver_sql("ROLLBACK AND CHAIN")
            yield connection.execution_options(turn=turn)

    def recover(self) -> None:
        """Does nothing, since a long write is one transaction."""

    def finish(self, hold: str) -> None:
        """Does nothing, since a deletion is one transaction."""

    def problem_for(self, error: Exception) -> Problem | None:
        return _problem_for(error)

    def head(self, dataset: str) -> Head:
        return Head(next_read(), *self._probe.rows(HEAD.replace("?", "%s"), dataset)[0])

    def empty_log(self) -> bool:
        """Does nothing, since autovacuum removes old copies of rows."""
        return True

    def close(self) -> None:
        self.closing.set()
        self.leases.close()
        self._probe.close()
        super().close()
