"""Tells whether a version that was read earlier is still part of a dataset's past.

After a failover to a copy that was behind, or a restore in place, it may not be. The database has then lost some
writes, and gives their version numbers and positions out again. So each write also has a random id.
"""

import secrets

from sqlalchemy import Connection

from app.store import bulk
from app.store.datasets import Dataset

# A process that is further behind than this reads the dataset afresh.
KEPT_WRITES = 10_000
TRIMMED_EVERY = 500

# A running job compares the version that it began with when it publishes, however long it has taken.
_TRIM = """
    DELETE FROM writes WHERE dataset = ? AND version < ?
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE dataset = ? AND status = 'running' AND owner IS NOT NULL)
"""


def random_id() -> int:
    """A new write's id, which is never 0 and fits a signed 64-bit column."""
    return 1 + secrets.randbits(62)


def advance(connection: Connection, dataset: Dataset) -> None:
    """Adds the dataset's current version to the log, and gives the dataset the next version and a new write id."""
    bulk.changed(connection, "INSERT INTO writes VALUES (?, ?, ?)", dataset.id, dataset.version, dataset.write_id)
    dataset.version, dataset.write_id = dataset.version + 1, random_id()
    if dataset.version % TRIMMED_EVERY == 0:
        bulk.changed(connection, _TRIM, dataset.id, dataset.version - KEPT_WRITES, dataset.name)


def descends_from(connection: Connection, current: Dataset, earlier: Dataset) -> bool:
    """Whether `current`, as this transaction sees it, holds every write that `earlier` did."""
    if current.uid != earlier.uid or current.version <= earlier.version:
        return (current.uid, current.version, current.write_id) == (earlier.uid, earlier.version, earlier.write_id)
    query = "SELECT write_id FROM writes WHERE dataset = ? AND version = ?"
    return list(bulk.rows(connection, query, current.id, earlier.version)) == [(earlier.write_id,)]
