"""Keeps one dataset's world in memory, in step with the database."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.artifacts import snapshots
from app.artifacts.files import Files
from app.engine.arrays import Ints
from app.engine.data.catalog import Catalog, UserIndex
from app.engine.data.interactions import Histories, Interactions
from app.engine.data.item_stats import ItemStats
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.data.trends import turnover
from app.engine.runtime.pace import may_take_long
from app.store import interactions, records
from app.store.datasets import Dataset
from app.values import as_duration

# With fewer rows than this, each one may change the inferred scale or half-life. With more, only a snapshot does.
SCALE_SETTLES_AT = 1000
# More changed users than this are merged into the snapshot in memory, rather than held one by one.
MAX_HELD_APART = 20_000
QUICK_ROWS, QUICK_ITEMS = 10_000, 20_000


class DatasetSync:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._version = 0
        # While no row is removed, only the rows that have arrived need be read.
        self._removals = 0
        self.snapshot: str | None = None
        self._inferred = Scale.inferred(np.zeros(0))
        self._half_life = math.inf
        self._state = DatasetState.of(Catalog(), UserIndex(), Policy(self._inferred), Interactions.empty())

    def copy(self) -> "DatasetSync":
        twin = copy(self)
        twin._state = replace(self._state, user_index=self._state.user_index.copy())
        return twin

    def catch_up(self, connection: Connection, dataset: Dataset, keep_snapshot: bool = False) -> DatasetState:
        """The world as of `dataset`, which was read in this connection's transaction."""
        before, since = self._state, self._version
        afresh = not since or (dataset.snapshot != self.snapshot and not keep_snapshot)
        if dataset.data_version <= since and not afresh:
            return before
        histories, snapshot_name = before.histories, dataset.snapshot if afresh else self.snapshot
        may_take_long(afresh or len(histories.changed) > MAX_HELD_APART - 1000)
        types, changed_users = dataset.attribute_types, records.changed_users(connection, dataset, since)
        users: Ints = np.array([user.position for user in changed_users], np.int32)
        replaced = _histories(before, () if afresh else users.tolist())
        changed_items = records.changed_items(connection, dataset, since)
        may_take_long(len(replaced) > QUICK_ROWS or len(before.catalog) > QUICK_ITEMS * (1 if changed_items else 5))
        catalog = before.catalog.updated(changed_items, types["items"])
        half_life = None
        if afresh:
            snapshot, since, half_life = snapshots.load(self._files, dataset)
            histories, users = Histories(snapshot), interactions.users_changed_since(connection, dataset, since)
        if afresh or dataset.row_edits - dataset.arrivals != self._removals:
            may_take_long(len(replaced) > QUICK_ROWS / 5)
            rows = interactions.histories_of(connection, dataset, users, since)
        else:
            rows = replaced.with_newer(interactions.histories_of(connection, dataset, users, since, before.arrivals))
        if len(histories.changed) + len(users) > MAX_HELD_APART:
            histories, afresh = Histories(histories.whole().replacing(users, rows)), True
        else:
            # Copies, since a view would keep the rows of all who changed with it in memory.
            histories = histories.updated({user: rows.of_user(k).copy() for k, user in enumerate(users.tolist())})

        few_ratings = before.item_stats.ratings < SCALE_SETTLES_AT and len(rows.ratings) + len(replaced.ratings) > 0
        few_rows = len(users) > 0 and len(histories.snapshot) < SCALE_SETTLES_AT > before.item_stats.rows.sum()
        may_take_long(few_ratings or few_rows)
        if afresh or few_ratings:
            self._inferred = Scale.inferred(np.concatenate([part.ratings for part in histories.parts()]))
        if half_life is not None and not few_rows and 10 * len(rows) < len(histories.snapshot):
            self._half_life = half_life
        elif afresh or few_rows:
            self._half_life = turnover(histories.whole())
        settings = dataset.settings
        lifetime = None if settings.item_lifetime is None else as_duration(settings.item_lifetime)
        policy = Policy(
            settings.scale or self._inferred,
            tuple(dataset.event_types),
            settings.event_types,
            settings.filter or "",
            lifetime,
            self._half_life,
            None if settings.public_attributes is None else tuple(settings.public_attributes),
        )
        # The one before has worked out what each type means.
        policy = before.policy if policy == before.policy else policy
        if not (afresh or few_rows) and policy.reads_rows_as(before.policy):
            item_stats = before.item_stats.updated(replaced, rows, policy, len(catalog))
        else:
            item_stats = ItemStats.of(histories.parts(), policy, len(catalog))

        before.user_index.update(changed_users, types["users"])
        self._state = DatasetState(catalog, before.user_index, policy, histories, item_stats, dataset.arrivals)
        self._version, self.snapshot = dataset.version, snapshot_name
        self._removals = dataset.row_edits - dataset.arrivals
        return self._state


def _histories(state: DatasetState, users: Sequence[int]) -> Interactions:
    return Interactions.stacked([state.history(user) for user in users])
