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
# Packing a catalog takes a few times its text in memory. Past this, an import leaves that to the trainer.
CATALOG_BYTES_IN_AN_IMPORT = 128 * 2**20


class Snapshot(NamedTuple):
    rows: Interactions
    version: int
    # The `turnover` of the rows, which takes long to work out.
    half_life: float = math.inf
    users: StoredUsers = StoredUsers.empty()
    # For `Catalog.unpacked`, which takes a while.
    catalog: Arrays = Catalog().packed()
    # Lower than `version` if the catalog was too large for the import that wrote the rest.
    catalog_version: int = 0


def load(files: Files, dataset: Dataset) -> Snapshot:
    """The dataset's snapshot. If it is missing or damaged, an empty one at version 0."""
    if dataset.snapshot:
        with suppress(Damaged):
            arrays, metadata = files.read(dataset.snapshot)
            rows = {key: array for key, array in arrays.items() if "." not in key}
            users, catalog = _part("users", arrays), _part("catalog", arrays)
            version, half_life = dataset.snapshot_version, metadata["half_life"] or math.inf
            catalog_version = metadata.get("catalog_version", version)
            return Snapshot(Interactions(**rows), version, half_life, StoredUsers(users), catalog, catalog_version)
    return Snapshot(Interactions.empty(), 0)


def write(
    files: Files, connection: Connection, dataset: Dataset, newcomers: Newcomers | None = None, is_import: bool = True
) -> str:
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
    metadata = {"half_life": half_life if math.isfinite(half_life) else None}
    catalog, since = previous.catalog, previous.catalog_version
    changed_text = records.changed_items_length(connection, dataset, since) if is_import else 0
    if changed_text and changed_text + len(catalog["pages.data"]) > CATALOG_BYTES_IN_AN_IMPORT:
        metadata["catalog_version"] = since
    elif items := records.changed_items(connection, dataset, since):
        catalog = Catalog.unpacked(catalog).updated(items, {}).packed()
    parts = {"users": users.arrays, "catalog": catalog}
    arrays = vars(rows) | {f"{name}.{key}": array for name, part in parts.items() for key, array in part.items()}
    return files.write(dataset.uid, "snapshot", arrays, metadata)


def _part(name: str, arrays: Arrays) -> Arrays:
    return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{name}.")}
