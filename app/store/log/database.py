"""Where the log is kept. It takes turns to write apart from the datasets, so that neither waits for the other."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError

from app.errors import Unavailable
from app.store.database import Database
from app.store.datasets import Dataset
from app.store.locks import Locks
from app.store.migrate import migrate
from app.store.sqlite import Sqlite, is_damage

# No dataset can have this name.
LOG_TURN = "/log"


class LogDamaged(Unavailable):
    pass


def file_beside(database: Path) -> Path:
    return database.with_name(f"{database.stem}-log{database.suffix}")


def key_of(dataset: Dataset) -> int:
    """The number by which the log knows a dataset. Unlike a name or an id, it never comes back."""
    return key_from(dataset.uid)


def key_from(uid: str) -> int:
    return int(uid[:15], 16)


class Log:
    """With PostgreSQL, the log's tables are in the main database.

    SQLite has one writer for each file, so there the log is a second file. That has the same schema, and so the same
    migrations. Its commits do not wait for the disk, since the last moments of it may be lost in a crash.
    """

    def __init__(self, main: Database, locks: Locks) -> None:
        self._is_apart = isinstance(main, Sqlite)
        self.database = main
        if self._is_apart:
            url = URL.create("sqlite", database=str(file_beside(Path(main.engine.url.database or ""))))
            self.database = Sqlite(url, locks, own_write="log-writer", is_durable=False)
            try:
                with self._telling_damage():
                    migrate(self.database, locks)
            except BaseException:
                self.close()
                raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._telling_damage(), self.database.reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._telling_damage(), self.database.writing(LOG_TURN) as connection:
            yield connection

    def copy_to(self, path: Path) -> None:
        """For SQLite only."""
        with self._telling_damage():
            cast(Sqlite, self.database).copy_to(path)

    @contextmanager
    def _telling_damage(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            if not is_damage(error):
                raise
            name = Path(self.database.engine.url.database or "").name
            raise LogDamaged(
                f"The list log's file, {name}, is damaged. Stop Likewise, and delete the file or put a backup's in its "
                "place. Datasets and models are not affected."
            ) from error

    def close(self) -> None:
        if self._is_apart:
            self.database.close()
