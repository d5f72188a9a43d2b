"""Connections and transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from app.engine.interactions import order_code
from app.errors import Invalid, Problem

# A single write waits for an import, and is not refused. It waits in short spells, so that it can be called off.
WAIT_SECONDS, SPELL_SECONDS = 1800, 1


class Database:
    def __init__(self, url: str) -> None:
        try:
            parsed = make_url(url)
        except ArgumentError:
            parsed = None
        if parsed is None or parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
            raise Invalid("LIKEWISE_DATABASE_URL must name a SQLite file, such as sqlite:////srv/likewise.db.")
        self.engine = create_engine(
            parsed,
            connect_args={"timeout": SPELL_SECONDS, "isolation_level": None},
            max_overflow=-1,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        self.closing = threading.Event()
        self._probe: Any = None
        self._probe_lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query inside sees the same moment."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """When this ends without an error, the changes are on disk."""
        with self.engine.begin() as connection:
            self._lock(connection)
            yield connection

    def _lock(self, connection: Connection) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                if self.closing.is_set() or time.monotonic() > deadline:
                    raise Problem("Another process holds the database's write lock. Nothing was stored.", 503) from None

    def first_row(self, query: str, *parameters: object) -> Any:
        """For what every request asks: it skips SQLAlchemy, and keeps its connection."""
        with self._probe_lock:
            self._probe = self._probe or self.engine.raw_connection()
            rows = self._probe.driver_connection.execute(query, parameters).fetchall()
        return rows[0] if rows else None

    def version(self, dataset: str) -> tuple[str, int] | None:
        """A dataset's uid and version."""
        stamp: tuple[str, int] | None = self.first_row("SELECT uid, version FROM datasets WHERE name = ?", dataset)
        return stamp

    def copy_to(self, path: Path) -> None:
        """As of one moment, and without holding up any write."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def empty_log(self) -> None:
        """The write-ahead log may hold old pages with erased rows. If it is in use, the next call empties it."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._probe_lock:
            if self._probe is not None:
                self._probe.close()
                self._probe = None
        self.engine.dispose()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.create_function("order_code", 1, order_code, deterministic=True)
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "journal_size_limit=67108864"):
        connection.execute(f"PRAGMA {pragma}")
