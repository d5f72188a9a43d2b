"""Takes back the steps of a long write that has failed, or whose process has died.

Each step here leaves the dataset as readers see it unchanged, so this too may be cut short and begun again.
"""

from sqlalchemy import Connection

from app.store import bulk, event_ids, holds, interactions, journal, tables
from app.store.database import Step
from app.store.edit import RECORDS_IN_A_STEP, ROWS_IN_A_STEP, TABLES, batches
from app.store.holds import Hold

_LAST_ARRIVAL = 2**62


def roll_back(connection: Connection, step: Step, hold: Hold) -> None:
    for users in interactions.owners_of(connection, hold.id, hold.write, hold.arrivals, _LAST_ARRIVAL):
        with step():
            statement = (
                f'DELETE FROM interactions WHERE dataset = ? AND "user" IN {bulk.listed(users)} AND arrival >= ?'
            )
            bulk.changed(connection, statement, hold.id, hold.arrivals)
    _put_back(connection, step, hold, tables.interactions.name, ROWS_IN_A_STEP // 2)
    for side in TABLES:
        first, query = getattr(hold, side), f"SELECT max(position) FROM {side} WHERE dataset = ?"
        [(last,)] = bulk.rows(connection, query, hold.id)
        for positions in batches(range(first, 0 if last is None else last + 1), RECORDS_IN_A_STEP // 2):
            with step():
                statement = f"DELETE FROM {side} WHERE dataset = ? AND position BETWEEN ? AND ?"
                bulk.changed(connection, statement, hold.id, positions[0], positions[-1])
        _put_back(connection, step, hold, side, RECORDS_IN_A_STEP // 5)
    while event_ids.any_from(connection, hold.id, hold.began_at):
        with step():
            event_ids.forget_some(connection, hold.id, hold.began_at)
    with step():
        bulk.changed(connection, "DELETE FROM writes WHERE dataset = ? AND version = ?", hold.id, hold.write - 1)
        holds.remove(connection, hold.name)


def _put_back(connection: Connection, step: Step, hold: Hold, name: str, count: int) -> None:
    """Moves the write's entries from the journal back into the table of this name, about `count` in a step."""
    table, kept = (tables.metadata.tables[each] for each in (name, f"replaced_{name}"))
    columns = bulk.column_list(table)
    while chosen := journal.first_entries(connection, hold.id, kept, hold.write, count):
        with step():
            statement = f"INSERT OR REPLACE INTO {name} ({columns}) SELECT {columns} FROM {kept.name} WHERE {chosen}"
            bulk.changed(connection, statement)
            bulk.changed(connection, f"DELETE FROM {kept.name} WHERE {chosen}")
