"""An edit that may take long, such as an import. Other datasets are written meanwhile, and its own can be read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, delete, insert

from app.errors import Problem
from app.store import datasets, holds, tables, writes
from app.store.database import Database
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, ROWS_IN_A_STEP, Edit
from app.store.holds import Hold
from app.store.sqlite import Sqlite

# An edit is one transaction if it and its dataset together are no larger than this many rows.
SHORT_ROWS = 100_000


def size_of(rows: int, records: int) -> int:
    """The work of storing so many ratings and events, and so many users and items, as a number of rows."""
    return rows + records * (ROWS_IN_A_STEP // RECORDS_IN_A_STEP)


class LongEdit(Edit):
    """Nothing of it stays unless it is published."""

    def __init__(self, connection: Connection, name: str, create: bool) -> None:
        dataset = datasets.find(connection, name) if create else datasets.get(connection, name)
        super().__init__(connection, dataset or datasets.create(connection, name))
        writes.advance(connection, self.dataset)
        self.dataset.data_version = self.dataset.version
        self.is_published = False

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """The last step. What is written inside is stored together with the edit."""
        yield
        datasets.save(self.connection, self.dataset)
        self.is_published = True


class _InSteps(LongEdit):
    def __init__(self, database: Sqlite, connection: Connection, name: str, create: bool) -> None:
        step = database.steps_on(connection, leaving_room=True)
        with step():
            super().__init__(connection, name, create)
            dataset, self.step, self.is_journaled = self.dataset, step, True
            counters = (dataset.users, dataset.items, dataset.arrivals)
            holds.add(connection, Hold(name, dataset.id, dataset.version, *counters, self.began_at))
            if dataset.version == 1:
                # A new dataset is not to be seen yet. Its id stays its own, since none is given out twice.
                connection.execute(delete(tables.datasets).filter_by(id=dataset.id))

    @contextmanager
    def publishing(self) -> Iterator[None]:
        connection, dataset = self.connection, self.dataset
        # This commit waits for the disk, which then has all the earlier ones too.
        connection.exec_driver_sql("PRAGMA synchronous = FULL")
        with self.step():
            yield
            if dataset.version == 1:
                connection.execute(insert(tables.datasets), {"id": dataset.id, **dataset.columns()})
            datasets.save(connection, dataset)
            holds.remove(connection, dataset.name)
        self.is_published = True


@contextmanager
def long_edit(database: Database, name: str, size: int = 0, create: bool = False) -> Iterator[LongEdit]:
    """`size` is the `size_of` what the edit brings. Other writes to the dataset wait until it has ended."""
    if isinstance(database, Sqlite) and _needs_steps(database, name, size):
        with database.holding(name):
            try:
                with database.connection_for_steps() as connection:
                    yield _InSteps(database, connection, name, create)
            finally:
                # If that cannot be done now, the next write to the dataset does it.
                with suppress(Problem):
                    database.roll_back(name)
    else:
        with database.writing(name) as connection:
            holds.mark_as_long(connection)
            yield (edit := LongEdit(connection, name, create))
            if not edit.is_published:
                connection.rollback()


def _needs_steps(database: Sqlite, name: str, size: int) -> bool:
    with database.reading() as connection:
        dataset = datasets.find(connection, name) or Dataset(0, name)
    is_long = size + size_of(dataset.arrivals, dataset.users + dataset.items) > SHORT_ROWS
    return is_long and database.has_room_for_steps()
