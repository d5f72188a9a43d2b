"""One change to one dataset. It raises the dataset's version, and sets that on the users and items that it touches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection, Table, bindparam, insert, select, update

from app.engine.arrays import Ints
from app.errors import Conflict
from app.store import bulk, datasets, tables, writes
from app.store.datasets import Dataset
from app.values import Side, now

T = TypeVar("T")
# Stock SQLite allows 32,766 bound variables in a statement.
KEYS_AT_ONCE = 10_000
ANALYZED_FROM_ROWS = 500
TABLES: dict[Side, Table] = {"users": tables.users, "items": tables.items}


def batches(values: Sequence[T], size: int = KEYS_AT_ONCE) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


# Building a statement takes longer than running it.
@cache
def _finding(side: Side, by: str) -> Any:
    columns = TABLES[side].c
    chosen = (columns.dataset == bindparam("own"), columns[by].in_(bindparam("keys", expanding=True)))
    return select(columns[by], columns.position).where(*chosen)


@cache
def _touching(side: Side) -> Any:
    columns = TABLES[side].c
    chosen = (columns.dataset == bindparam("own"), columns.position.in_(bindparam("positions", expanding=True)))
    return update(TABLES[side]).where(*chosen)


class Edit:
    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self.connection, self.dataset, self.began_at = connection, dataset, now()

    def find(self, side: Side, keys: Sequence[str], by: str = "key") -> dict[str, int]:
        """The position of each of these keys that exists."""
        found: dict[str, int] = {}
        for batch in batches(keys):
            rows = self.connection.execute(_finding(side, by), {"own": self.dataset.id, "keys": batch})
            found.update((key, position) for key, position in rows.all())
        return found

    def positions(self, side: Side, keys: Sequence[str], by: str = "key") -> Ints:
        """The positions of these distinct users, baskets or items, which are created as needed."""
        found = self.find(side, keys, by)
        if new := [key for key in keys if key not in found]:
            start = getattr(self.dataset, side)
            found.update((key, start + k) for k, key in enumerate(new))
            setattr(self.dataset, side, start + len(new))
            blank: dict[str, Any] = {"dataset": self.dataset.id, "attributes": {}, "version": self.dataset.version}
            if side == "items":
                blank |= {
                    "hidden": False,
                    "withdrawn": False,
                    "deleted": False,
                    "created_at": now(),
                    "arrivals": self.dataset.arrivals,
                }
            for batch in batches(new):
                self.connection.execute(insert(TABLES[side]), [{**blank, by: k, "position": found[k]} for k in batch])
            if len(new) >= ANALYZED_FROM_ROWS:
                bulk.refresh_statistics(self.connection, side)
        return np.array([found[key] for key in keys], np.int32)

    def touch(self, side: Side, positions: Sequence[int], **values: Any) -> None:
        """Logs a change to these users or items, and sets any of their columns."""
        values |= {"own": self.dataset.id, "version": self.dataset.version}
        for batch in batches(positions):
            self.connection.execute(_touching(side), values | {"positions": batch})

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
    if create:
        dataset = datasets.find(connection, name) or datasets.create(connection, name)
    else:
        dataset = datasets.get(connection, name)
    writes.advance(connection, dataset)
    if data:
        dataset.data_version = dataset.version
    yield Edit(connection, dataset)
    datasets.save(connection, dataset)
