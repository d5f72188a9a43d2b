"""Where the log is kept. It takes turns to write apart from the datasets, so that neither waits for the other."""

from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import URL, Connection

from app.store.database import Database
from app.store.datasets import Dataset
from app.store.locks import Locks
from app.store.migrate import migrate
from app.store.sqlite import Sqlite

LOG_TURN = -1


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
                migrate(self.database, locks)
            except BaseException:
                self.close()
                raise

    def reading(self) -> AbstractContextManager[Connection]:
        return self.database.reading()

    def writing(self) -> AbstractContextManager[Connection]:
        return self.database.writing(LOG_TURN)

    def close(self) -> None:
        if self._is_apart:
            self.database.close()
