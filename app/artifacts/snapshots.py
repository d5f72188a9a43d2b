"""A dataset's histories as one mapped file, so that a restart need not read every row from the database."""

from contextlib import suppress

from sqlalchemy import Connection

from app.artifacts.files import Damaged, Files
from app.engine.interactions import Interactions
from app.store import interactions
from app.store.datasets import Dataset


def load(files: Files, dataset: Dataset) -> tuple[Interactions, int]:
    """The snapshot and its version. With no sound one, that is the empty dataset at version 0."""
    if dataset.snapshot:
        with suppress(Damaged):
            return Interactions(**files.read(dataset.snapshot)[0]), dataset.snapshot_version
    return Interactions.empty(), 0


def write(files: Files, connection: Connection, dataset: Dataset) -> str:
    """A snapshot of `dataset.version`. Only the users who have changed since the last one are read."""
    previous, version = load(files, dataset)
    users = interactions.users_changed_since(connection, dataset, version)
    return save(
        files, dataset, previous.replacing(users, interactions.histories_of(connection, dataset, users, version))
    )


def save(files: Files, dataset: Dataset, rows: Interactions) -> str:
    return files.write(dataset.uid, "snapshot", vars(rows), {})
