"""What keeps a long write, such as an import, apart from other writes and from reads.

With PostgreSQL it is one transaction, under its dataset's advisory lock. SQLite has one writer for all datasets, so
there it is many short transactions, which change the tables in place. A row in `holds` then keeps other writes off the
dataset, and has reads see it as it was: without what the write has added, and with what its journal has.
"""

import zlib
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import Unavailable
from app.store import bulk, tables

# The first halves of the keys of PostgreSQL's advisory locks: a turn to write, and the mark of a long write.
WRITER, LONG_WRITE = 0x4C570000, 0x4C570004


class Hold(NamedTuple):
    """See `tables.holds`."""

    name: str
    id: int
    write: int
    users: int
    items: int
    arrivals: int
    began_at: int


_EVERY = f"SELECT {bulk.column_list(Hold._fields)} FROM holds"


def lock_key(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1


def every(connection: Connection) -> list[Hold]:
    return list(map(Hold._make, bulk.rows(connection, _EVERY)))


def find(connection: Connection, name: str) -> Hold | None:
    return next((hold for hold in every(connection) if hold.name == name), None)


def add(connection: Connection, hold: Hold) -> None:
    bulk.insert(connection, tables.holds, {name: [value] for name, value in hold._asdict().items()})


def remove(connection: Connection, name: str) -> None:
    bulk.changed(connection, "DELETE FROM holds WHERE name = ?", name)


def require_turn(connection: Connection, name: str) -> None:
    """Makes it safe to change this dataset in a write transaction that was not begun in its name."""
    if connection.get_execution_options().get("turn") == name:
        return
    if bulk.is_postgres(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITER}, {lock_key(name)})")
    elif find(connection, name):
        raise Unavailable(f"An import into {name!r} is under way. Nothing was stored. Try again when it is done.")


def mark_as_long(connection: Connection) -> None:
    """Lets `are_any_under_way` see a long write that is one transaction. With SQLite that has the only write lock."""
    if bulk.is_postgres(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock_shared({LONG_WRITE}, 0)")


def are_any_under_way(connection: Connection) -> bool:
    """Whether any long write has begun. If none has, none does before this write transaction ends."""
    if bulk.is_postgres(connection):
        return not connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({LONG_WRITE}, 0)").scalar_one()
    return bool(every(connection))


def hide_unfinished(connection: Connection) -> None:
    """For the rest of this read transaction of SQLite, puts views of the published data in place of the tables.

    SQLite looks for a name among temporary views first, so no query need know. They go with the transaction.
    """
    # Nobody can ask for a dataset that is being created, since it has no row in `datasets` yet.
    if not (holds := [hold for hold in every(connection) if hold.write > 1]):
        return
    for table, counter in ((tables.users, "position"), (tables.items, "position"), (tables.interactions, "arrival")):
        columns, journal = bulk.column_list(table), f"main.replaced_{table.name}"
        same_key = " AND ".join(f'r."{column.name}" = t."{column.name}"' for column in table.primary_key)
        untouched = " ".join(
            f"WHEN {hold.id} THEN t.{counter} < {getattr(hold, table.name, hold.arrivals)} "
            f"AND NOT EXISTS (SELECT 1 FROM {journal} r WHERE r.write = {hold.write} AND {same_key})"
            for hold in holds
        )
        parts = [
            f"SELECT {columns} FROM main.{table.name} t WHERE CASE t.dataset {untouched} ELSE TRUE END",
            *(f"SELECT {columns} FROM {journal} WHERE dataset = {each.id} AND write = {each.write}" for each in holds),
        ]
        bulk.changed(connection, f"CREATE TEMPORARY VIEW {table.name} AS {' UNION ALL '.join(parts)}")
    added = " OR ".join(f"(dataset = {hold.id} AND arrived_at = {hold.began_at})" for hold in holds)
    bulk.changed(connection, f"CREATE TEMPORARY VIEW event_ids AS SELECT * FROM main.event_ids WHERE NOT ({added})")
