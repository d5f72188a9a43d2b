"""A dataset's histories, users and items as mapped files, so that a restart need not read them from the database."""

import math
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from app.artifacts.files import Damaged, Files
from app.engine.arrays import Arrays
from app.engine.data.catalog import Catalog
from app.engine.data.interactions import Interactions
from app.engine.data.stored_users import StoredUsers
from app.engine.data.trends import turnover
from app.store import interactions, records
from app.store.datasets import Dataset
from app.store.interactions import Newcomers

# Millions of users as objects would take gigabytes, and the garbage collector would stop every thread to walk them.
USERS_AT_ONCE = 200_000


class Snapshot(NamedTuple):
    rows: Interactions
    version: int
    # The `turnover` of the rows, which takes long to work out.
    half_life: float = math.inf
    users: StoredUsers = StoredUsers.empty()
    # For `Catalog.unpacked`, which takes a while.
    catalog: Arrays = Catalog().packed()


def load(files: Files, dataset: Dataset) -> Snapshot:
    """The dataset's snapshot. If it is missing or damaged, an empty one at version 0."""
    if dataset.snapshot:
        with suppress(Damaged):
            arrays, metadata = files.read(dataset.snapshot)
            rows = {key: array for key, array in arrays.items() if "." not in key}
            users, catalog = _part("users", arrays), _part("catalog", arrays)
            half_life = metadata["half_life"] or math.inf
            return Snapshot(Interactions(**rows), dataset.snapshot_version, half_life, StoredUsers(users), catalog)
    return Snapshot(Interactions.empty(), 0)


def write(files: Files, connection: Connection, dataset: Dataset, newcomers: Newcomers | None = None) -> str:
    """Writes a snapshot of `dataset.version` and returns its folder.

    It reads only the rows of the users who have changed since the last one, and not those of the `newcomers`.
    """
    previous, first = load(files, dataset), newcomers.first if newcomers else dataset.users
    changed = interactions.users_changed_since(connection, dataset, previous.version)
    changed = changed[changed < first]
    rows = previous.rows.replacing(changed, interactions.histories_of(connection, dataset, changed, previous.version))
    if newcomers and first:
        rows = Interactions.stacked([rows, Interactions.empty(first - rows.users), newcomers.rows])
    elif newcomers:
        rows = newcomers.rows
    half_life = turnover(rows)
    users, changed_users = previous.users, records.each_changed_user(connection, dataset, previous.version)
    while batch := list(islice(changed_users, USERS_AT_ONCE)):
        users = users.updated(batch)
    catalog = previous.catalog
    if items := records.changed_items(connection, dataset, previous.version):
        catalog = Catalog.unpacked(catalog).updated(items, {}).packed()
    parts = {"users": users.arrays, "catalog": catalog}
    arrays = vars(rows) | {f"{name}.{key}": array for name, part in parts.items() for key, array in part.items()}
    return files.write(dataset.uid, "snapshot", arrays, {"half_life": half_life if math.isfinite(half_life) else None})


def _part(name: str, arrays: Arrays) -> Arrays:
    return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{name}.")}
