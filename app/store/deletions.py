"""Deletes a dataset. It is gone with one commit, and no other dataset waits for its rows to be removed.

SQLite has one writer, so there the commit leaves the large tables as they are, and they are cleared in steps. Nobody
can reach those rows meanwhile, since a dataset's id is never given out again. A row in `holds` records the duty, so the
trainer finishes what a process that has died had begun.
"""

from sqlalchemy import Connection, Table, delete

from app.store import bulk, datasets, holds, purges, tables
from app.store.database import SHARED, Step
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, ROWS_IN_A_STEP
from app.store.holds import Hold

# The tables that grow with the data, and how many of their rows a step removes.
IN_A_STEP = dict.fromkeys((tables.interactions, tables.replaced_interactions), ROWS_IN_A_STEP) | dict.fromkeys(
    (
        tables.users,
        tables.replaced_users,
        tables.items,
        tables.replaced_items,
        tables.event_ids,
        tables.erasures,
        tables.refunds,
        tables.factors,
        tables.merges,
    ),
    RECORDS_IN_A_STEP,
)


def hold_of(dataset: Dataset) -> Hold:
    """The hold that stands for a deletion. It has a name that no dataset can have, and 0 in place of a version."""
    return Hold(f"/{dataset.id}", dataset.id, 0, dataset.users, dataset.items, dataset.arrivals, 0)


def is_deletion(hold: Hold) -> bool:
    return hold.write == 0


def remove(connection: Connection, name: str) -> Dataset:
    """Deletes the dataset and returns it. After the commit, call `Database.finish(hold_of(dataset).name)`."""
    holds.require_turn(connection, name)
    dataset, is_whole = datasets.get(connection, name), bulk.is_postgres(connection)
    for table in tables.MAIN:
        if "dataset" in table.c and table is not tables.jobs and (is_whole or table not in IN_A_STEP):
            connection.execute(delete(table).where(table.c.dataset == dataset.id))
    connection.execute(delete(tables.datasets).where(tables.datasets.c.id == dataset.id))
    if not is_whole:
        holds.add(connection, hold_of(dataset))
    # Jobs are written in the shared turn. Without it, each of two transactions might lock a job that the other needs.
    holds.require_turn(connection, SHARED)
    connection.execute(delete(tables.jobs).where(tables.jobs.c.dataset == name))
    return dataset


def clear(connection: Connection, step: Step, hold: Hold) -> None:
    """Removes the rows that `remove` has left. It may be cut short and begun again."""
    for table, count in IN_A_STEP.items():
        while last := _last_key(connection, table, hold.id, count):
            chosen = f"dataset = ? AND ({_key(table)}) <= ({','.join('?' * len(last))})"
            with step():
                bulk.changed(connection, f"DELETE FROM {table.name} WHERE {chosen}", hold.id, *last)
    with step():
        (purges.rewrite_users if hold.users else purges.request)(connection)
        holds.remove(connection, hold.name)


def _key(table: Table, direction: str = "") -> str:
    """SQL for the columns that order one dataset's rows."""
    return ", ".join(f'"{column.name}"{direction}' for column in table.primary_key if column.name != "dataset")


def _last_key(connection: Connection, table: Table, dataset: int, count: int) -> tuple[object, ...] | None:
    """The key of the last of the dataset's first `count` rows, or None if it has none."""
    query = f"SELECT {_key(table)} FROM {table.name} WHERE dataset = ? ORDER BY"
    for order in (f"{_key(table)} LIMIT 1 OFFSET {count - 1}", f"{_key(table, ' DESC')} LIMIT 1"):
        if found := list(bulk.rows(connection, f"{query} {order}", dataset)):
            return tuple(found[0])
    return None
