"""The recent imports of each dataset: their reports, and what it takes to undo them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select, update

from app.store import bulk, datasets, event_ids, journal
from app.store.database import CALLED_OFF, REST_SECONDS, Database
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, ROWS_IN_A_STEP, Edit, batches
from app.store.tables import datasets as dataset_table
from app.store.tables import imports as table
from app.values import DAY, now

# An import is kept for so long, unless so many have come after it, or those have replaced so many rows and records.
KEPT_FOR, KEPT_IMPORTS, KEPT_ENTRIES = 30 * DAY, 100, 3_000_000


@dataclass(frozen=True)
class Import:
    """See `tables.imports`."""

    dataset: int
    version: int
    id: str
    created_at: int
    first_arrival: int
    last_arrival: int
    entries: int
    reports: list[dict[str, Any]]
    before: dict[str, Any]
    after: dict[str, Any]
    undone_version: int | None = None
    undone_at: int | None = None


def configuration(dataset: Dataset) -> dict[str, Any]:
    """The parts of a dataset's own row that an import may change."""
    return {
        "settings": dataset.settings.model_dump(exclude_defaults=True),
        "attribute_types": {side: dict(types) for side, types in dataset.attribute_types.items()},
        "declared_attributes": {side: list(names) for side, names in dataset.declared_attributes.items()},
        "event_types": list(dataset.event_types),
    }


def record(edit: Edit, id_: str, reports: list[dict[str, Any]], before: dict[str, Any]) -> None:
    """Enters the import that this edit has stored. `before` is the `configuration` that it began with."""
    dataset = edit.dataset
    arrivals, after = (edit.first_arrival, dataset.arrivals - 1), configuration(dataset)
    made = Import(dataset.id, dataset.version, id_, edit.began_at, *arrivals, edit.entries, reports, before, after)
    edit.connection.execute(insert(table).values(vars(made)))


def mark_undone(edit: Edit, undone: Import) -> Import:
    chosen = update(table).where(table.c.dataset == undone.dataset, table.c.version == undone.version)
    edit.connection.execute(chosen.values(undone_version=edit.dataset.version, undone_at=edit.began_at))
    return replace(undone, undone_version=edit.dataset.version, undone_at=edit.began_at)


def recent(connection: Connection, dataset: Dataset) -> list[Import]:
    """The imports that are within the bounds, newest first."""
    query = select(table).where(table.c.dataset == dataset.id, table.c.created_at > now() - KEPT_FOR)
    kept, entries = [], 0
    for row in connection.execute(query.order_by(table.c.version.desc()).limit(KEPT_IMPORTS)).all():
        if entries > KEPT_ENTRIES:
            break
        kept.append(Import(**row._mapping))
        entries += 0 if row.undone_version else row.entries
    return kept


def with_journals(imports: list[Import]) -> list[Import]:
    """Those of the recent imports whose journals are still needed, newest first.

    An import that has been undone needs its own while another that does may bring back what it wrote.
    """
    needed: list[Import] = []
    for each in imports:
        if each.undone_version is None or any(later.version < each.undone_version for later in needed):
            needed.append(each)
    return needed


def overdue(connection: Connection) -> list[str]:
    """The names of the datasets that have an import which is too old to be kept."""
    # Each import tidies up, so a dataset that has one every night is left to that.
    having = select(table.c.dataset).where(table.c.created_at <= now() - KEPT_FOR - DAY // 2)
    return list(connection.scalars(select(dataset_table.c.name).where(dataset_table.c.id.in_(having))))


def tidy(database: Database, name: str) -> None:
    """Removes the imports and the journals that are no longer needed, in short transactions."""
    with database.reading() as connection:
        if (dataset := datasets.find(connection, name)) is None:
            return
        kept, own = recent(connection, dataset), table.c.dataset == dataset.id
        past = (own, table.c.version < (kept[-1].version if kept else dataset.version + 1))
        has_past = connection.scalar(select(table.c.version).where(*past).limit(1))
        needed = {each.version for each in with_journals(kept)}
        unneeded = [
            (each, write)
            for each in journal.TABLES
            for write in journal.writes_in(connection, dataset.id, each)
            if write <= dataset.version and write not in needed
        ]
        undone = connection.scalars(select(table.c.created_at).where(own, table.c.undone_version.is_not(None))).all()
        moments = [moment for moment in undone if event_ids.any_from(connection, dataset.id, moment)]
    for moment in moments:
        _repeat(database, name, partial(event_ids.forget_some, dataset=dataset.id, moment=moment))
    if has_past:
        with database.writing(name) as connection:
            connection.execute(delete(table).where(*past))
    for each, write in unneeded:
        _repeat(database, name, partial(_drop_some, dataset.id, each, write))


def forget_users(database: Database, dataset: Dataset, users: list[int]) -> None:
    """Takes users whom an undo has removed out of the remaining journals, since nobody can erase them by name now."""
    for batch in batches(users, RECORDS_IN_A_STEP):
        with database.writing(dataset.name) as connection:
            journal.forget_users(connection, dataset, batch)
        database.closing.wait(REST_SECONDS)


def _drop_some(dataset: int, entries: Table, write: int, connection: Connection) -> int:
    count = ROWS_IN_A_STEP if entries is journal.ROWS else RECORDS_IN_A_STEP
    chosen = journal.first_entries(connection, dataset, entries, write, count)
    return bulk.changed(connection, f"DELETE FROM {entries.name} WHERE {chosen}") if chosen else 0


def _repeat(database: Database, name: str, remove_some: Callable[[Connection], int]) -> None:
    """Calls it in one transaction after another, until it removes nothing or the process is stopping."""
    while True:
        with database.writing(name) as connection:
            if not remove_some(connection):
                return
        if database.closing.wait(REST_SECONDS):
            raise CALLED_OFF
