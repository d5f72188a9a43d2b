"""Reads many items or users without holding all of their attributes in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from sqlalchemy import Connection, Table, Text, cast, func, select

from app.formats.batching import bounded
from app.store import bulk, journal, tables
from app.store.datasets import Dataset
from app.store.edit import TABLES, batches
from app.values import Side


def keys(connection: Connection, dataset: Dataset, side: Side) -> Sequence[Any]:
    """The key of each user or item, by position. A basket or an erased user has None."""
    table = TABLES[side].c
    return connection.scalars(select(table.key).where(table.dataset == dataset.id).order_by(table.position)).all()


def listed_items(connection: Connection, dataset: Dataset) -> Iterator[Any]:
    """The position, the key and the version of each item that is not deleted, and whether it is withdrawn."""
    query = "SELECT position, key, version, withdrawn FROM items WHERE dataset = ? AND NOT deleted"
    return bulk.rows(connection, query, dataset.id)


def first_line_of(connection: Connection, dataset: Dataset, orders: Set[str], types: list[int]) -> Any:
    """The order and the type of one stored line of these orders that has one of these types, or None."""
    stored = tables.interactions.c
    query = select(stored.order, stored.type).where(stored.dataset == dataset.id, stored.type.in_(types))
    with connection.execute(query.where(stored.order != ""), execution_options={"yield_per": 10_000}) as lines:
        return next((line for line in lines if line[0] in orders), None)


def sizes(
    connection: Connection, dataset: Dataset, side: Side, positions: Sequence[int], write: int | None = None
) -> dict[int, int]:
    """By position, the length of the stored attributes, and of those that this `write` has replaced."""
    found = Counter[int]()
    for table in (TABLES[side], journal.RECORDS[side]) if write else (TABLES[side],):
        query = select(table.c.position, func.length(cast(table.c.attributes, Text)))
        query = query.where(table.c.dataset == dataset.id, *([table.c.write == write] if "write" in table.c else []))
        for batch in batches(positions):
            for at, size in connection.execute(query.where(_among(table, batch))).all():
                found[at] += size
    return found


def chosen(
    connection: Connection,
    dataset: Dataset,
    side: Side,
    positions: Sequence[int],
    known_sizes: Mapping[int, int] | None = None,
) -> Iterator[Sequence[Any]]:
    """The rows at these positions, in order and in batches of bounded size. Removed items are left out."""
    table = TABLES[side]
    query = select(table).where(table.c.dataset == dataset.id).order_by(table.c.position)
    query = query.where(~table.c.removed) if side == "items" else query
    for some in batches(sorted(positions)):
        size = known_sizes or sizes(connection, dataset, side, some)
        for batch in bounded(some, size.__getitem__):
            yield connection.execute(query.where(_among(table, batch))).all()


def _among(table: Table, positions: Sequence[int]) -> Any:
    """A condition that selects these distinct positions. Where they leave no gap, it is a range, which is quicker."""
    column, first, last = table.c.position, min(positions), max(positions)
    return column.between(first, last) if last - first + 1 == len(positions) else column.in_(positions)
