"""A dataset's histories as one mapped file, so that a restart need not read every row from the database."""

import math
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from app.artifacts.files import Damaged, Files
from app.engine.data.interactions import Interactions
from app.engine.data.trends import turnover
from app.store import interactions
from app.store.datasets import Dataset


class Snapshot(NamedTuple):
    rows: Interactions
    version: int
    # The `turnover` of the rows, which takes long to work out.
    half_life: float = math.inf


def load(files: Files, dataset: Dataset) -> Snapshot:
    """The dataset's snapshot. If it is missing or damaged, an empty one at version 0."""
    if dataset.snapshot:
        with suppress(Damaged):
            arrays, metadata = files.read(dataset.snapshot)
            return Snapshot(Interactions(**arrays), dataset.snapshot_version, metadata["half_life"] or math.inf)
    return Snapshot(Interactions.empty(), 0)


def write(files: Files, connection: Connection, dataset: Dataset) -> str:
    """Writes a snapshot of `dataset.version` and returns its folder. Only users changed since the last one are read."""
    previous, version, _ = load(files, dataset)
    users = interactions.users_changed_since(connection, dataset, version)
    return save(
        files, dataset, previous.replacing(users, interactions.histories_of(connection, dataset, users, version))
    )


def save(files: Files, dataset: Dataset, rows: Interactions) -> str:
    half_life = turnover(rows)
    return files.write(
        dataset.uid, "snapshot", vars(rows), {"half_life": half_life if math.isfinite(half_life) else None}
    )
