"""One change to one dataset. It raises the dataset's version, and sets that on the users and items that it touches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection, Table, bindparam, select, update

from app.engine.arrays import Ints
from app.errors import Conflict
from app.store import bulk, datasets, holds, journal, tables, writes
from app.store.database import Step
from app.store.datasets import Dataset
from app.values import Side, now

T = TypeVar("T")
# Stock SQLite allows 32,766 bound variables in a statement.
KEYS_AT_ONCE = 10_000
ANALYZED_FROM_ROWS = 500
# So many new users get their positions in the order of their ids. In any other, each step rewrites much of an index.
SORTED_FROM_USERS = 100_000
# A long write changes about this many ratings and events, or users and items, in one step.
ROWS_IN_A_STEP, RECORDS_IN_A_STEP = 50_000, 5000
BLANK_STATE = {"hidden": False, "withdrawn": False, "deleted": False, "available_from": None, "expires_at": None}
TABLES: dict[Side, Table] = {"users": tables.users, "items": tables.items}


def batches(values: Sequence[T], size: int = KEYS_AT_ONCE) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


# Building a statement takes longer than running it.
@cache
def _finding(side: Side, by: str, removed: bool) -> Any:
    columns = TABLES[side].c
    chosen = (columns.dataset == bindparam("own"), columns[by].in_(bindparam("keys", expanding=True)))
    query = select(columns[by], columns.position).where(*chosen)
    return query.where(columns.removed == removed) if side == "items" else query


@cache
def _touching(side: Side) -> Any:
    columns = TABLES[side].c
    chosen = (columns.dataset == bindparam("own"), columns.position.in_(bindparam("positions", expanding=True)))
    return update(TABLES[side]).where(*chosen)


def _in_order(keys: list[str]) -> Ints:
    # Only an import needs polars. Unlike `sorted`, it lets other threads run meanwhile.
    import polars as pl

    return pl.Series(keys, dtype=pl.String).arg_sort().to_numpy()


class Edit:
    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self.connection, self.dataset, self.began_at = connection, dataset, now()
        # The first arrival number and the first positions that this edit gives out.
        self.first_arrival, self.first_position = dataset.arrivals, {"users": dataset.users, "items": dataset.items}
        # Whether what it replaces goes into the journal, and how many entries that has made.
        self.is_journaled, self.entries = False, 0
        # Whatever may be part of a long write changes the database only inside a step, and keeps each step short.
        self.step: Step = nullcontext

    def find(self, side: Side, keys: Sequence[str], by: str = "key", removed: bool = False) -> dict[str, int]:
        """The position of each of these keys that exists, or else of each item that an undo has `removed`."""
        found: dict[str, int] = {}
        for batch in batches(keys) if getattr(self.dataset, side) else ():
            rows = self.connection.execute(_finding(side, by, removed), {"own": self.dataset.id, "keys": batch})
            found.update((key, position) for key, position in rows.all())
        return found

    def positions(self, side: Side, keys: Sequence[str], by: str = "key") -> Ints:
        """The positions of these distinct users, baskets or items, which are created as needed."""
        found, dataset = self.find(side, keys, by), self.dataset
        positions = np.array([found.get(key, -1) for key in keys], np.int32)
        if len(found) == len(keys):
            return positions
        blank: dict[str, Any] = {"version": dataset.version, "created_version": dataset.version}
        if side == "items":
            blank |= BLANK_STATE | {"removed": False, "created_at": now(), "arrivals": dataset.arrivals}
            if again := self.find(side, [key for key in keys if key not in found], removed=True):
                self.touch(side, list(again.values()), **blank)
                positions = np.array([found.get(key, again.get(key, -1)) for key in keys], np.int32)
        new, start = np.flatnonzero(positions < 0), getattr(dataset, side)
        if side == "users" and len(new) >= SORTED_FROM_USERS:
            new = new[_in_order([keys[k] for k in new.tolist()])]
        positions[new] = np.arange(start, start + len(new))
        setattr(dataset, side, start + len(new))
        for first in range(0, len(new), RECORDS_IN_A_STEP):
            part = new[first : first + RECORDS_IN_A_STEP]
            columns = {"position": positions[part].tolist(), by: [keys[k] for k in part.tolist()]}
            with self.step():
                bulk.insert(
                    self.connection, TABLES[side], blank | {"dataset": dataset.id, "attributes": "{}"} | columns
                )
        if len(new) >= ANALYZED_FROM_ROWS:
            bulk.refresh_statistics(self.connection, side)
        return positions

    def touch(self, side: Side, positions: Sequence[int], **values: Any) -> None:
        """Logs a change to these users or items, and sets any of their columns. A field is set with `records`."""
        values |= {"own": self.dataset.id, "version": self.dataset.version}
        for batch in batches(positions, RECORDS_IN_A_STEP):
            with self.step():
                self.keep(side, batch)
                self.connection.execute(_touching(side), values | {"positions": batch})

    def keep(self, side: Side, positions: Sequence[int]) -> None:
        """Enters these users or items in the journal, if the edit has one. Call it in the step that changes them."""
        if self.is_journaled and (old := [at for at in positions if at < self.first_position[side]]):
            self.entries += journal.keep_records(self.connection, self.dataset, side, old)

    def arrival_times(self, count: int) -> Ints:
        """Times for `count` rows that came without one. They strictly increase, even if the clock steps back."""
        start = max(self.began_at, self.dataset.last_arrival_time + 1)
        self.dataset.last_arrival_time = start + count - 1
        return np.arange(start, start + count)

    def calls_for_retraining(self) -> None:
        """Marks this as a bulk change, such as an import, after which the models are retrained soon."""
        dataset = self.dataset
        if dataset.bulk_version <= (dataset.last_training or {}).get("version", 0):
            dataset.bulk_since = now()
        dataset.bulk_version, dataset.bulk_at = dataset.version, now()

    def require_past(self, earlier: Dataset) -> None:
        """Raises unless the dataset still has every write that `earlier` had. A job checks this before it publishes."""
        if not writes.descends_from(self.connection, self.dataset, earlier):
            raise Conflict("The database has lost writes that this job had read, as in a failover. Start it again.")


@contextmanager
def editing(connection: Connection, name: str, *, create: bool = False, data: bool = True) -> Iterator[Edit]:
    """Opens an `Edit` inside a write transaction. `data=False` is for changes that do not make the models stale."""
    holds.require_turn(connection, name)
    if create:
        dataset = datasets.find(connection, name) or datasets.create(connection, name)
    else:
        dataset = datasets.get(connection, name)
    writes.advance(connection, dataset)
    if data:
        dataset.data_version = dataset.version
    yield Edit(connection, dataset)
    datasets.save(connection, dataset)
