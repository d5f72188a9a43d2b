"""One update of a loaded dataset: what it is to become, and whether getting there is quick enough for the loop."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from app.artifacts import inference
from app.artifacts.changes import Changes, SyncPoint
from app.artifacts.sync import DatasetSync, needs_compaction
from app.service.runtime.loaded import LoadedDataset
from app.service.runtime.model_loader import is_loaded
from app.store import erasures, models, writes
from app.store.datasets import Dataset
from app.store.models import ModelRow
from app.values import DAY, now

# The most that a quick update has: writes and edited rows, and rows in the histories of the users who changed.
QUICK_EDITS, QUICK_ROWS = 300, 10_000
# The largest catalog that it has where items have changed, since some of its arrays are then copied.
QUICK_EDITED_CATALOG = 1_000_000


@dataclass(frozen=True)
class Update:
    # None if the dataset is read from the start.
    before: LoadedDataset | None
    dataset: Dataset
    target: SyncPoint
    rows: dict[str, ModelRow]
    erasures: Mapping[str, int]
    # Whether it leaves out a snapshot or a model that a training run has published.
    is_partial: bool


def plan_update(
    connection: Connection, dataset: Dataset, before: LoadedDataset | None, point: SyncPoint, may_defer: bool
) -> Update:
    """Plans the way from `before`, which is synced to `point`, to `dataset`. It reads no users, items or histories.

    With `may_defer`, the old snapshot and models stay, unless a run has ended that someone waits for.
    """
    if before and not writes.descends_from(connection, dataset, before.dataset):
        before = None
    rows = published = models.every(connection, dataset)
    snapshot = dataset.snapshot
    if before and may_defer and _training_marks(dataset) == _training_marks(before.dataset):
        rows = {name: before.rows[name] if _is_routine_refresh(row, before) else row for name, row in rows.items()}
        snapshot = point.snapshot
    if before and before.dataset.erasures == dataset.erasures:
        erased = before.erasures
    else:
        erased = erasures.since(connection, dataset, now() - DAY)
    is_partial = rows != published or snapshot != dataset.snapshot
    return Update(before, dataset, SyncPoint.of(dataset, snapshot), rows, erased, is_partial)


def is_quick_to_read(update: Update, sync: DatasetSync) -> bool:
    """Whether the dataset's counters show only a few added rows or edits, and there is no file to load."""
    before, dataset = update.before, update.dataset
    return (
        before is not None
        and _edits(dataset) <= _edits(before.dataset) + QUICK_EDITS
        and (dataset.bulk_version, dataset.settings) == (before.dataset.bulk_version, before.dataset.settings)
        and update.target.removals == sync.point.removals
        and not sync.point.needs_snapshot(update.target)
        and all(is_loaded(row, before) for row in update.rows.values() if row.files)
    )


def is_quick_to_apply(changes: Changes | None, sync: DatasetSync) -> bool:
    """Whether the changes touch little, and call for no pass over all rows."""
    state = sync.state
    return changes is None or (
        len(changes.old_rows) <= QUICK_ROWS
        and not (changes.items and len(state.catalog) > QUICK_EDITED_CATALOG)
        and state.asked_trends <= state.item_stats.trends.keys()
        and not (state.products and state.products.is_changed_by(changes.items, state.catalog))
        and not needs_compaction(state.histories, changes)
        and not inference.may_move_scale(state, changes)
        and not inference.may_move_half_life(state, changes)
    )


def _edits(dataset: Dataset) -> int:
    return dataset.row_edits + dataset.item_edits + dataset.version


def _training_marks(dataset: Dataset) -> tuple[object, int]:
    """These change when a run ends that someone waits for, and with a change that calls for training."""
    return (dataset.last_training or {}).get("awaited_at", 0), dataset.bulk_version


def _is_routine_refresh(row: ModelRow, loaded: LoadedDataset) -> bool:
    """Whether the row only brings a model that is serving up to date."""
    return (
        bool(row.trained and row.trained.get("routine") and row.name in loaded.models and not is_loaded(row, loaded))
        and row.definition == loaded.rows[row.name].definition
    )
