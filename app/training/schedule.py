"""When a dataset is retrained without being asked."""

from dataclasses import dataclass

from app.store.datasets import Dataset
from app.values import SECOND

QUIET_AFTER_IMPORT = 3 * SECOND
CHANGED_SHARE = 0.05
MAX_AGE = 3600 * SECOND
# A run is followed by a rest of several times its length, so that training never takes much of the machine.
REST_FACTOR, MIN_REST, REST_AFTER_FAILURE = 4, 3 * SECOND, 60 * SECOND
# Even one edited item may bring words and tags that no model knows. That is worth a run, after a longer rest.
ITEM_REST_FACTOR = 5


@dataclass(frozen=True)
class LastTraining:
    """The dataset as the last run found it."""

    version: int
    rows: int
    items: int
    row_edits: int
    item_edits: int
    started_at: int
    finished_at: int
    failed: bool = False


def is_due(dataset: Dataset, now: int) -> bool:
    if now < max(dataset.bulk_at, dataset.created_at) + QUIET_AFTER_IMPORT:
        return False
    if dataset.last_training is None:
        return True
    last = LastTraining(**dataset.last_training)
    rest = max(REST_FACTOR * (last.finished_at - last.started_at), REST_AFTER_FAILURE if last.failed else MIN_REST)
    imported = dataset.bulk_version > last.version
    if now < last.finished_at + rest:
        return False
    if last.failed or imported:
        return True
    return dataset.data_version > last.version and (
        dataset.row_edits - last.row_edits >= max(CHANGED_SHARE * last.rows, 1)
        or dataset.item_edits - last.item_edits >= max(CHANGED_SHARE * last.items, 1)
        or (dataset.item_edits > last.item_edits and now >= last.finished_at + ITEM_REST_FACTOR * rest)
        or now >= last.finished_at + MAX_AGE
    )
