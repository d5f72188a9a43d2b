"""Copies everything from one database into an empty one of either kind."""

from collections.abc import Iterable
from itertools import islice

from sqlalchemy import Connection, Table, delete, func, insert, select

from app.errors import Conflict
from app.store import bulk, tables

ROWS_AT_ONCE = 10_000


def copy_tables(source: Connection, target: Connection, chosen: Iterable[Table]) -> None:
    for table in chosen:
        target.execute(delete(table))
        for batch in source.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions():
            target.execute(insert(table), list(map(dict, batch)))


def transfer(source: Connection, target: Connection) -> None:
    """Copies all but the list log from `source` to `target`. Both must have the current schema."""
    if any(target.scalar(select(func.count()).select_from(table)) for table in (tables.datasets, tables.keys)):
        raise Conflict("The new database holds datasets or keys already. Name an empty one.")
    copy_tables(source, target, [table for table in tables.MAIN if table is not tables.interactions])
    target.execute(delete(tables.interactions))
    rows = bulk.rows(source, f"SELECT {bulk.COLUMNS} FROM interactions")
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        columns = zip(tables.interactions.c.keys(), map(list, zip(*batch, strict=True)), strict=True)
        bulk.insert(target, tables.interactions, dict(columns))
    bulk.refresh_statistics(target)
    if bulk.is_postgres(target):
        target.exec_driver_sql("SELECT setval(pg_get_serial_sequence('datasets', 'id'), max(id)) FROM datasets")
