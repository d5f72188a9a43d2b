"""Writes batches of ratings and events over those that are stored."""

from collections.abc import Iterable
from typing import NamedTuple

from app.store import bulk, journal, tables
from app.store.edit import Edit

_ARRIVING = "CREATE TEMPORARY TABLE IF NOT EXISTS arriving AS SELECT * FROM interactions LIMIT 0"
# The stored rows that have the keys of arriving ones. Either spelling makes its database look up each key, where a
# plain join might read all stored rows for every batch.
_MATCHES = {
    "sqlite": f"FROM arriving CROSS JOIN interactions stored ON {bulk.same_key('stored', 'arriving')}",
    "postgresql": f"""
        FROM arriving, LATERAL (SELECT * FROM interactions t WHERE {bulk.same_key("t", "arriving")} LIMIT 1) stored
    """,
}


class Batch(NamedTuple):
    columns: bulk.Columns
    # True if none of its users can have a stored row.
    is_new: bool


class Upserted(NamedTuple):
    written: int
    # How many rows met a stored one. Only an edit with a journal counts them.
    met: int


def upsert(edit: Edit, batches: Iterable[Batch], only_if: str) -> Upserted:
    """No two rows share a key. One replaces the stored row of its key `only_if` this SQL condition holds."""
    connection, written, met, has_table = edit.connection, 0, 0, False
    replacing, matches = f"{bulk.REPLACING} WHERE {only_if}", _MATCHES[connection.dialect.name]
    for columns, is_new in batches:
        count, names = len(columns["user"]), bulk.column_list(columns)
        if count < bulk.ROWS_IN_A_STATEMENT and not edit.is_journaled:
            statement = f"INSERT INTO interactions ({names}) VALUES ({','.join('?' * len(columns))}) {replacing}"
            written += bulk.for_each(connection, statement, bulk.as_rows(columns))
        elif is_new:
            with edit.step():
                bulk.insert(connection, tables.interactions, columns)
            written += count
        else:
            emptying = "TRUNCATE arriving" if bulk.is_postgres(connection) else "DELETE FROM arriving"
            connection.exec_driver_sql(emptying if has_table else _ARRIVING)
            has_table = True
            bulk.insert(connection, tables.interactions, columns, into="arriving")
            with edit.step():
                if edit.is_journaled:
                    met += _keep(edit, matches)
                statement = f"INSERT INTO interactions ({names}) SELECT {names} FROM arriving WHERE TRUE {replacing}"
                written += bulk.changed(connection, statement)
    if has_table:
        connection.exec_driver_sql("DROP TABLE arriving")
    return Upserted(written, met)


def _keep(edit: Edit, matches: str) -> int:
    """Enters the rows that are about to be replaced in the journal. Returns how many rows have a stored one."""
    kept = journal.keep_rows(edit.connection, edit.dataset, f"{matches} WHERE stored.arrival < {edit.first_arrival}")
    edit.entries += kept
    if edit.dataset.arrivals == edit.first_arrival:
        return kept
    # An earlier file of this import may have written some of them.
    return int(edit.connection.exec_driver_sql(f"SELECT count(*) {matches}").scalar_one())
