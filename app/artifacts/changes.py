"""Reads what has changed in a dataset since a process last synced with it."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import Connection

from app.artifacts import snapshots
from app.artifacts.files import Files
from app.artifacts.snapshots import Snapshot
from app.engine.arrays import Ints
from app.engine.data.catalog import Catalog, Item, Since, User
from app.engine.data.interactions import Interactions
from app.engine.data.policy import RATING_TYPE
from app.engine.data.state import DatasetState
from app.store import interactions, records
from app.store.datasets import Dataset

# When rows are added to a history of more than this, only its rows on the same products are counted again.
LONG_HISTORY = 500


class SyncPoint(NamedTuple):
    """How far a state has been synced. The default is before the dataset's first write."""

    version: int = 0
    # How many rows had ever been removed. While that stays the same, only the rows that have arrived need be read.
    removals: int = 0
    # The folder of the snapshot that the state's histories are built on.
    snapshot: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, snapshot: str | None) -> Self:
        return cls(dataset.version, dataset.row_edits - dataset.arrivals, snapshot)

    def needs_snapshot(self, target: "SyncPoint") -> bool:
        """Whether getting to `target` begins with loading a snapshot."""
        return not self.version or self.snapshot != target.snapshot


@dataclass(frozen=True)
class Changes:
    """All that takes a state to `point`."""

    dataset: Dataset
    point: SyncPoint
    users: list[User]
    items: list[Item]
    # If set, it takes the place of all histories, and the fields below are relative to it.
    snapshot: Snapshot | None
    # The users whose histories may have changed, and the whole history of each before and after.
    positions: Ints
    old_rows: Interactions
    new_rows: Interactions
    # By user, the long histories that have only grown. For these, the two above hold just the products with new rows.
    extended: dict[int, Interactions] = field(default_factory=dict)


def read_changes(
    connection: Connection, files: Files, dataset: Dataset, state: DatasetState, start: SyncPoint, target: SyncPoint
) -> Changes:
    """The changes from `state`, which is at `start`, to `dataset`, which was read in this connection's transaction."""
    if start.needs_snapshot(target):
        snapshot = snapshots.load(files, dataset)
        users: list[User] = Since(snapshot.users, records.changed_users(connection, dataset, snapshot.version))
        items = records.changed_items(connection, dataset, start.version or snapshot.catalog_version)
        # A catalog that is in memory stays, with all that has been worked out from it.
        if not start.version:
            items = Since(Catalog.unpacked(snapshot.catalog), items)
        positions = interactions.users_changed_since(connection, dataset, snapshot.version)
        new_rows = interactions.histories_of(connection, dataset, positions, snapshot.version)
        return Changes(dataset, target, users, items, snapshot, positions, Interactions.empty(), new_rows)

    users = records.changed_users(connection, dataset, start.version)
    items = records.changed_items(connection, dataset, start.version)
    positions = np.array([user.position for user in users], np.int32)
    before = [state.stored_history(user.position) for user in users]
    if target.removals != start.removals:
        new_rows = interactions.histories_of(connection, dataset, positions, start.version)
        return Changes(dataset, target, users, items, None, positions, Interactions.stacked(before), new_rows)

    arrived, extended = interactions.histories_of(connection, dataset, positions, start.version, state.arrivals), {}
    # A new item may be a variant of any product.
    if state.products is None or arrived.item.max(initial=0) < len(state.catalog):
        for k, history in enumerate(before):
            if len(history) > LONG_HISTORY:
                own = arrived.of_user(k)
                touched = np.flatnonzero(np.isin(history.item, state.variants_of(own.item)))
                extended[users[k].position] = _extended(history, touched, own) if len(own) else history
                before[k] = Interactions(np.array([0, len(touched)]), **history.columns(touched))
    old_rows = Interactions.stacked(before)
    return Changes(dataset, target, users, items, None, positions, old_rows, old_rows.with_newer(arrived), extended)


def _extended(history: Interactions, touched: Ints, arrived: Interactions) -> Interactions:
    """As `with_newer`, which is given only the end of the history: from the first row that may be replaced or moved."""
    keyed = touched[(history.type[touched] == RATING_TYPE) | (history.order[touched] != 0)]
    cut = int(keyed.min(initial=history.time.searchsorted(arrived.time.min())))
    end = Interactions(np.array([0, len(history) - cut]), **history.columns(slice(cut, None))).with_newer(arrived)
    columns = {name: np.concatenate([old, getattr(end, name)]) for name, old in history.columns(slice(cut)).items()}
    return Interactions(np.array([0, cut + len(end)]), **columns)
