"""Connections and transactions, as the rest of Likewise sees them. The writes of a dataset take turns."""

import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol

import orjson
from sqlalchemy import URL, Connection, create_engine

from app.errors import Problem, Unavailable

HEAD = "SELECT keys_version, uid, write_id FROM installation LEFT JOIN datasets ON name = ?"
CALLED_OFF = Unavailable("Likewise stopped while this write waited for its turn. Nothing was stored.")
# The turn of the writes that are no one dataset's: keys, and the queue of jobs.
SHARED = ""
# Between the transactions of long work, a writer that waits for SQLite's lock needs this long to take it.
REST_SECONDS = 0.005
# Opens one short write transaction of a long write.
Step = Callable[[], AbstractContextManager[object]]


# Numbers this process's reads of the database as they begin, which tells which of two is the later.
next_read = itertools.count().__next__


class Head(NamedTuple):
    """The versions of the keys and of one dataset at one read. They are random, so only equality means anything."""

    read_number: int
    keys_version: int
    # These two are None if there is no such dataset.
    uid: str | None
    write_id: int | None


class Leases(Protocol):
    """What the processes of an installation know of each other. A lease ends with its holder."""

    # Jobs name their owner by this.
    process: str

    def is_alive(self, process: str) -> bool: ...

    def others_are_alive(self) -> bool: ...

    def lead(self) -> bool:
        """Makes this process the trainer if no other is, and returns whether it is the trainer."""

    def resign(self) -> None: ...

    def shares_store(self, identity: Callable[[], str]) -> bool:
        """Whether every running process keeps its model files where this one does."""


class Database(ABC):
    # Whether it is reached over a network, and its processes may be on several machines.
    is_remote: ClassVar[bool]
    leases: Leases

    def __init__(self, url: URL, **options: Any) -> None:
        self.engine = create_engine(
            url,
            max_overflow=-1,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,
            **options,
        )
        self.closing = threading.Event()

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """A read transaction. Every query in it sees the same moment."""

    @abstractmethod
    def writing(self, turn: str = SHARED) -> AbstractContextManager[Connection]:
        """A write transaction. When it ends without an error, the changes are on disk.

        Its `turn` is the name of the dataset that it changes. It waits for the others of that turn, a long write
        among them, and where the database has one writer, for any transaction that is under way.
        """

    @abstractmethod
    def recover(self) -> None:
        """Removes what is left of long writes and of deletions whose processes have died."""

    @abstractmethod
    def finish(self, hold: str) -> None:
        """Returns once nothing is left to do of the deletion whose hold has this name."""

    @abstractmethod
    def problem_for(self, error: Exception) -> Problem | None:
        """What to tell the user if the error means that the database itself has failed, and otherwise None."""

    @abstractmethod
    def head(self, dataset: str) -> Head:
        """Reads the `Head` for this dataset. Every request does, so it skips SQLAlchemy and keeps its connection."""

    @abstractmethod
    def empty_log(self) -> bool:
        """Empties the write-ahead log, which holds old copies of rows. False if a reader or a writer is in the way."""

    def close(self) -> None:
        self.engine.dispose()
