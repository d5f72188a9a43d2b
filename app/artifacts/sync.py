"""Keeps one dataset's `DatasetState` in step with the database: `read` the changes, then `apply` them."""

from copy import copy
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.artifacts import inference, sums
from app.artifacts.changes import Changes, SyncPoint, read_changes
from app.artifacts.files import Files
from app.engine.data.catalog import Catalog, UserIndex
from app.engine.data.funnel import leading_types
from app.engine.data.interactions import Histories, Interactions
from app.engine.data.item_stats import ItemStats
from app.engine.data.policy import Policy
from app.engine.data.products import Products
from app.engine.data.state import DatasetState
from app.store.datasets import Dataset

# Beyond this many changed users, their histories are compacted into the snapshot in memory. That takes a pass over
# every row, so a large dataset allows more.
MAX_UNCOMPACTED_USERS, ROWS_FOR_EACH_UNCOMPACTED = 20_000, 200


class DatasetSync:
    def __init__(self, files: Files) -> None:
        self._files, self._inferred = files, inference.Inferred()
        self.point = SyncPoint()
        self.state = DatasetState.of(Catalog(), UserIndex(), Policy(self._inferred.scale), Interactions.empty())

    def copy(self) -> "DatasetSync":
        """One that can move on without changing this one."""
        copied, products = copy(self), self.state.products
        copied.state = replace(
            self.state,
            user_index=self.state.user_index.copy(),
            item_stats=self.state.item_stats.copy(),
            products=products and replace(products, rows=products.rows.copy()),
            recent={},
            asked_trends=set(),
        )
        return copied

    def catch_up(self, connection: Connection, dataset: Dataset) -> DatasetState:
        """Returns the state as of `dataset`, which was read in this connection's transaction."""
        return self.apply(self.read(connection, dataset, SyncPoint.of(dataset, dataset.snapshot)))

    def read(self, connection: Connection, dataset: Dataset, target: SyncPoint) -> Changes | None:
        """The changes up to `target`, or None if the data has not changed. The state stays as it is."""
        if dataset.data_version <= self.point.version and not self.point.needs_snapshot(target):
            return None
        return read_changes(connection, self._files, dataset, self.state, self.point, target)

    def apply(self, changes: Changes | None) -> DatasetState:
        """Moves on by what `read` has just returned, and returns the new state."""
        if changes is None:
            return self.state
        before, dataset = self.state, changes.dataset
        catalog = before.catalog.updated(changes.items, dataset.attribute_types["items"])
        histories = _updated_histories(before, changes)
        inferred = inference.infer(self._inferred, before, changes, histories)
        policy = replace(inference.policy_of(dataset, inferred), leading_types=before.policy.leading_types)
        if policy == before.policy:
            # The old one has cached what each type of event means.
            policy = before.policy
        is_small_step = (
            histories.snapshot is before.histories.snapshot
            and policy.reads_rows_as(before.policy)
            and not inference.may_move_half_life(before, changes)
        )
        products = _regrouped(before, changes, catalog)
        if products and before.products:
            is_small_step &= products.leads is before.products.leads or not products.regroups(before.products)
        else:
            is_small_step &= products is before.products
        if products:
            products = _counted(products, before.products if is_small_step else None, changes, histories)
            histories = replace(histories, view=products.merged)
        if is_small_step:
            old, new = (products.merged(r) if products else r for r in (changes.old_rows, changes.new_rows))
            item_stats = before.item_stats.updated(old, new, policy, len(catalog), in_place=True)
        else:
            kept = sums.restored(self._files, changes, policy, len(catalog))
            item_stats = kept or ItemStats.of(histories.parts(), policy, len(catalog))
        if (leading := leading_types(item_stats.looks, policy)) != policy.leading_types:
            policy = replace(policy, leading_types=leading)
        before.user_index.update(changes.users, dataset.attribute_types["users"])
        self.state = DatasetState(catalog, before.user_index, policy, histories, item_stats, dataset.arrivals, products)
        self.point, self._inferred = changes.point, inferred
        if is_small_step:
            self.state = replace(self.state, recent=before.recent, asked_trends=before.asked_trends)
            # A trend that a list has worked out from an earlier state lacks the writes since, and so was not passed on.
            self.state.keep_trends(before.asked_trends.copy())
        return self.state


def needs_compaction(histories: Histories, changes: Changes) -> bool:
    most = max(MAX_UNCOMPACTED_USERS, len(histories.snapshot) // ROWS_FOR_EACH_UNCOMPACTED)
    return len(histories.changed) + len(changes.positions) > most


def _updated_histories(before: DatasetState, changes: Changes) -> Histories:
    histories = Histories(changes.snapshot.rows) if changes.snapshot else before.histories.stored
    if needs_compaction(histories, changes):
        return Histories(histories.whole().replacing(changes.positions, changes.new_rows)).updated(changes.extended)
    # Copies, since a view would keep in memory the rows of all the users who changed with it.
    return histories.updated(
        {user: changes.new_rows.of_user(k).copy() for k, user in enumerate(changes.positions.tolist())}
        | changes.extended
    )


def _regrouped(before: DatasetState, changes: Changes, catalog: Catalog) -> Products | None:
    """The products of the new catalog, whose rows are yet to be counted."""
    if (attribute := changes.dataset.settings.product_attribute) is None:
        return None
    products = before.products
    if products and products.attribute == attribute and not products.is_changed_by(changes.items, before.catalog):
        return products
    return Products.of(catalog, attribute)


def _counted(products: Products, earlier: Products | None, changes: Changes, histories: Histories) -> Products:
    """Adjusts the counts of `earlier` by the changed histories. With none, it counts every row."""
    if earlier is None:
        return replace(products, rows=np.zeros(0), ratings=0).counting(histories.parts())
    counted = replace(products, rows=earlier.rows, ratings=earlier.ratings)
    return counted.counting([changes.new_rows], [changes.old_rows])
