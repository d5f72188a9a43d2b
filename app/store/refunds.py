"""The refunds and cancellations that exports of orders have told of, so that an older export cannot take them back."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from app.formats.rows import Refund
from app.store import bulk, tables
from app.store.datasets import Dataset
from app.store.edit import Edit, batches
from app.store.tables import refunds as table


class Remainder(NamedTuple):
    """What is left of an order line. See `formats.rows.Refund`."""

    value: float
    revenue: float | None
    holds_until: int


def digest(dataset: Dataset, id_: str) -> int:
    """Stands for the id of an order or an item, so that nothing here need go when a user is erased."""
    return int.from_bytes(blake2b(f"{dataset.uid}\0{id_}".encode(), digest_size=8).digest(), signed=True)


def of_orders(connection: Connection, dataset: Dataset, orders: list[str]) -> Iterator[tuple[str, int, Remainder]]:
    """Each refund of these orders, with the order and the digest of the item."""
    own = table.c.dataset == dataset.id
    if connection.scalar(select(table.c.order).where(own).limit(1)) is None:
        return
    query = select(*table.c["order", "item", *Remainder._fields]).where(own)
    for batch in batches(orders):
        ids = {digest(dataset, order): order for order in batch}
        for order, item, *remainder in connection.execute(query.where(table.c.order.in_(ids))).all():
            yield ids[order], item, Remainder(*remainder)


def stored_lines(edit: Edit, orders: list[str], types: list[int]) -> Iterator[Any]:
    """The user, item, type, order, time and arrival of each stored line of these orders and types that still counts."""
    stored, users, items = tables.interactions.c, tables.users.c, tables.items.c
    query = (
        select(users.key, items.key, stored.type, stored.order, stored.time, stored.arrival)
        .join_from(
            tables.interactions, tables.users, (users.dataset == stored.dataset) & (users.position == stored.user)
        )
        .join(tables.items, (items.dataset == stored.dataset) & (items.position == stored.item))
        .where(stored.dataset == edit.dataset.id, stored.type.in_(types), stored.value > 0)
    )
    for batch in batches(orders):
        yield from edit.connection.execute(query.where(stored.order.in_(batch))).all()


def add(edit: Edit, refunds: Iterable[Refund]) -> None:
    dataset = edit.dataset
    rows = {(digest(dataset, order), digest(dataset, item)): rest for order, item, *rest in refunds}
    statement = f"INSERT INTO refunds ({bulk.column_list(table)}) VALUES (?, ?, ?, ?, ?, ?, ?)"
    if rows:
        bulk.for_each(edit.connection, statement, [(dataset.id, *key, dataset.version, *rows[key]) for key in rows])


def forget(edit: Edit, version: int) -> None:
    """Forgets those that the import of this version told of."""
    edit.connection.execute(delete(table).where(table.c.dataset == edit.dataset.id, table.c.version == version))
