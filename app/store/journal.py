"""The journal: the users, items and rows that each recent import wrote over, as they were before.

Its entries are filed under the version of the write that replaced them. What a write creates needs no entry, since a
record has its `created_version` and a row its `arrival`. So a first import has no journal.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Table, delete, func, select, update

from app.store import bulk, tables
from app.store.datasets import Dataset
from app.values import Side

ROWS = tables.replaced_interactions
RECORDS: dict[Side, Table] = {"users": tables.replaced_users, "items": tables.replaced_items}
TABLES = (ROWS, *RECORDS.values())

_ROW_KEY = f"write, {bulk.KEY}"
_OF_ANOTHER_USER = 'dataset, ?, item, type, "order", stamp, value, time, arrival, price, list_id'
_COPY_ENTRIES = f"""
    INSERT INTO replaced_interactions (write, {bulk.COLUMNS})
    SELECT write, {_OF_ANOTHER_USER} FROM replaced_interactions WHERE dataset = ? AND write = ? AND "user" = ?
    ON CONFLICT ({_ROW_KEY}) DO NOTHING
"""
# The user's rows that lose to a row which the guest has from one import.
_KEEP_OVERWRITTEN = f"""
    INSERT INTO replaced_interactions (write, {bulk.COLUMNS})
    SELECT ?, {bulk.COLUMNS} FROM interactions own
    WHERE dataset = ? AND "user" = ? AND arrival NOT BETWEEN ? AND ? AND EXISTS (
        SELECT 1 FROM interactions guest WHERE guest."user" = ? AND guest.arrival BETWEEN ? AND ?
        AND (guest.dataset, guest.item, guest.type, guest."order", guest.stamp)
            = (own.dataset, own.item, own.type, own."order", own.stamp)
        AND (guest.time, guest.arrival) > (own.time, own.arrival)
    )
    ON CONFLICT ({_ROW_KEY}) DO NOTHING
"""


def keep_records(connection: Connection, dataset: Dataset, side: Side, positions: Sequence[int]) -> int:
    """Enters these users or items under the dataset's version, unless they are there. Returns how many were new."""
    columns = bulk.column_list(tables.metadata.tables[side])
    statement = f"""
        INSERT INTO replaced_{side} (write, {columns}) SELECT ?, {columns} FROM {side}
        WHERE dataset = ? AND position IN {bulk.listed(positions)} ON CONFLICT DO NOTHING
    """
    return bulk.changed(connection, statement, dataset.version, dataset.id)


def keep_rows(connection: Connection, dataset: Dataset, source: str) -> int:
    """As `keep_records`, for rows. `source` is SQL from FROM to the end of a WHERE clause, and calls them `stored`."""
    columns = bulk.column_list(tables.interactions, "stored.")
    statement = f"INSERT INTO {ROWS.name} (write, {bulk.COLUMNS}) SELECT ?, {columns} {source} ON CONFLICT DO NOTHING"
    return bulk.changed(connection, statement, dataset.version)


def records(
    connection: Connection, dataset: Dataset, side: Side, write: int, positions: Sequence[int]
) -> dict[int, Any]:
    """By position, those of these users or items that this write replaced."""
    table = RECORDS[side]
    chosen = (table.c.dataset == dataset.id, table.c.write == write, table.c.position.in_(positions))
    return {row.position: row for row in connection.execute(select(table).where(*chosen))}


def positions(connection: Connection, dataset: int, side: Side, write: int) -> list[int]:
    query = f"SELECT position FROM replaced_{side} WHERE dataset = ? AND write = ? ORDER BY position"
    return [position for (position,) in bulk.rows(connection, query, dataset, write)]


def writes_in(connection: Connection, dataset: int, table: Table) -> Iterator[int]:
    """The versions that have entries in this table. It takes one look-up for each."""
    write, query = 0, select(func.min(table.c.write)).where(table.c.dataset == dataset)
    while write := connection.scalar(query.where(table.c.write > write)) or 0:
        yield write


def forget_users(connection: Connection, dataset: Dataset, users: Sequence[int]) -> None:
    for table, column in ((ROWS, "user"), (RECORDS["users"], "position")):
        if writes := list(writes_in(connection, dataset.id, table)):
            chosen = (table.c.dataset == dataset.id, table.c.write.in_(writes), table.c[column].in_(users))
            connection.execute(delete(table).where(*chosen))


def forget_item(connection: Connection, dataset: Dataset, item: int) -> None:
    """Removes an item's rows and attributes. Its availability can still be brought back."""
    table = RECORDS["items"]
    connection.execute(delete(ROWS).where(ROWS.c.dataset == dataset.id, ROWS.c.item == item))
    writes = list(writes_in(connection, dataset.id, table))
    chosen = (table.c.dataset == dataset.id, table.c.write.in_(writes), table.c.position == item)
    connection.execute(update(table).where(*chosen).values(attributes={}))


def follow_login(connection: Connection, dataset: Dataset, guest: int, user: int) -> None:
    """Gives the user what lies behind the guest's imported rows. Call it before those rows are copied."""
    having = """
        SELECT version, first_arrival, last_arrival FROM imports WHERE dataset = ? AND EXISTS (
            SELECT 1 FROM interactions WHERE interactions.dataset = imports.dataset AND "user" = ?
            AND arrival BETWEEN first_arrival AND last_arrival
        )
    """
    for write, *arrivals in list(bulk.rows(connection, having, dataset.id, guest)):
        bulk.changed(connection, _KEEP_OVERWRITTEN, write, dataset.id, user, *arrivals, guest, *arrivals)
    for write in list(writes_in(connection, dataset.id, ROWS)):
        bulk.changed(connection, _COPY_ENTRIES, user, dataset.id, write, guest)


def first_entries(connection: Connection, dataset: int, table: Table, write: int, count: int) -> str | None:
    """SQL that chooses about the first `count` entries of this write, or None if it has none."""
    chosen, owner = f"dataset = {dataset} AND write = {write}", '"user"' if table is ROWS else "position"
    first = f"SELECT {owner} FROM {table.name} WHERE {chosen} ORDER BY {owner} LIMIT {count}"
    [(last,)] = bulk.rows(connection, f"SELECT max({owner}) FROM ({first}) entries")
    return None if last is None else f"{chosen} AND {owner} <= {last}"
