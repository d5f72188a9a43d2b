"""Connections and transactions, as the rest of Likewise sees them. Writes take turns, whatever the database."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol

import orjson
from sqlalchemy import URL, Connection, create_engine

from app.errors import Problem

STAMP = "SELECT keys_version, uid, coalesce(version, 0) FROM installation LEFT JOIN datasets ON name = ?"
CALLED_OFF = Problem("Likewise stopped while this write waited for its turn. Nothing was stored.", 503)


class Stamp(NamedTuple):
    keys_version: int
    # None if there is no such dataset.
    uid: str | None
    version: int


class Leases(Protocol):
    """What the processes of an installation know of each other. A lease ends with its holder."""

    # Jobs name their owner by this.
    process: str

    def is_alive(self, process: str) -> bool: ...

    def others_are_alive(self) -> bool: ...

    def lead(self) -> bool:
        """Whether this process is the trainer. It becomes that if no other is."""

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
        """Every query inside sees the same moment."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Connection]:
        """When this ends without an error, the changes are on disk."""

    @abstractmethod
    def stamp(self, dataset: str) -> Stamp:
        """Every request asks, so it skips SQLAlchemy and keeps its connection."""

    @abstractmethod
    def empty_log(self) -> None:
        """Drops old copies of rows, where that is in Likewise's hands."""

    def close(self) -> None:
        self.engine.dispose()
