"""Reads many items or users without holding all of their attributes in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Text, cast, func, select

from app.formats.batching import bounded
from app.formats.rows import STATE_TYPES
from app.store import tables
from app.store.datasets import Dataset
from app.store.edit import TABLES, batches
from app.values import Side


def keys(connection: Connection, dataset: Dataset, side: Side) -> Sequence[Any]:
    """The key of each user or item, by position. A basket or an erased user has None."""
    table = TABLES[side].c
    return connection.scalars(select(table.key).where(table.dataset == dataset.id).order_by(table.position)).all()


def states(connection: Connection, dataset: Dataset, count: int) -> Sequence[Any]:
    """The position, key and availability of the first `count` items."""
    items = tables.items.c
    query = select(items.position, items.key, *(items[name] for name in STATE_TYPES))
    query = query.where(items.dataset == dataset.id, items.position < count)
    return connection.execute(query.order_by(items.position)).all()


def sizes(connection: Connection, dataset: Dataset, side: Side, positions: Sequence[int]) -> dict[int, int]:
    """By position, the length of the stored attributes."""
    table, found = TABLES[side].c, dict[int, int]()
    query = select(table.position, func.length(cast(table.attributes, Text))).where(table.dataset == dataset.id)
    for batch in batches(positions):
        found.update((at, size) for at, size in connection.execute(query.where(_among(side, batch))).all())
    return found


def chosen(connection: Connection, dataset: Dataset, side: Side, positions: Sequence[int]) -> Iterator[Sequence[Any]]:
    """The rows at these positions, in order of position and in batches of bounded size."""
    table = TABLES[side]
    query = select(table).where(table.c.dataset == dataset.id).order_by(table.c.position)
    for some in batches(sorted(positions)):
        for batch in bounded(sorted(sizes(connection, dataset, side, some).items()), lambda pair: pair[1]):
            yield connection.execute(query.where(_among(side, [at for at, _ in batch]))).all()


def _among(side: Side, positions: Sequence[int]) -> Any:
    """A condition that selects these distinct positions. Where they leave no gap, it is a range, which is quicker."""
    column, first, last = TABLES[side].c.position, min(positions), max(positions)
    return column.between(first, last) if last - first + 1 == len(positions) else column.in_(positions)
