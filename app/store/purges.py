"""Sees to it that erased rows leave the disk.

Until SQLite's write-ahead log is emptied, old copies of them stay in the log and in the database file. Any long read
delays that, so the duty is recorded with the erasure, and stays until some process has done it.
"""

import time

from sqlalchemy import Connection, Table, select, update

from app.store.database import Database
from app.store.tables import installation, replaced_users, users
from app.store.writes import random_id

PAUSE_SECONDS = 0.25


def request(connection: Connection) -> None:
    # PostgreSQL needs no purge, and there the writers of all datasets would wait for each other at this row.
    if connection.dialect.name == "sqlite":
        connection.execute(update(installation).values(purge_due=random_id()))


def rewrite(connection: Connection, table: Table) -> None:
    """Writes a table of users' ids onto fresh pages, and asks for a purge of the old ones.

    SQLite overwrites a deleted row, but not the copies that it left in a page's free space when it moved the row
    earlier. About one erased id in 500 would stay there.
    """
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"CREATE TABLE moving AS SELECT * FROM {table.name}")
        connection.exec_driver_sql(f"DELETE FROM {table.name}")
        connection.exec_driver_sql(f"INSERT INTO {table.name} SELECT * FROM moving")
        connection.exec_driver_sql("DROP TABLE moving")
        request(connection)


def rewrite_users(connection: Connection) -> None:
    rewrite(connection, users)
    rewrite(connection, replaced_users)


def purge(database: Database, seconds: float = 0) -> bool:
    """Tries for `seconds` to empty the log. Returns whether all that was erased before this call has left the disk."""
    if database.is_remote:
        return True
    with database.reading() as connection:
        due = connection.execute(select(installation.c.purge_due)).scalar_one()
    if not due:
        return True
    deadline = time.monotonic() + seconds
    while not database.empty_log():
        if time.monotonic() >= deadline or database.closing.wait(PAUSE_SECONDS):
            return False
    with database.writing() as connection:
        connection.execute(update(installation).where(installation.c.purge_due == due).values(purge_due=0))
    return True
