from dataclasses import asdict

import pytest

from app.store.datasets import Dataset
from app.training.schedule import LastTraining, is_due
from app.values import SECOND

TEN_SECOND_RUN = LastTraining(5, 1000, 100, row_edits=1000, item_edits=100, started_at=0, finished_at=10 * SECOND)


@pytest.mark.parametrize(
    ("changes", "seconds", "due"),
    [
        ({}, 100_000, False),
        ({"data_version": 6, "row_edits": 1049}, 100, False),
        ({"data_version": 6, "row_edits": 1050}, 100, True),
        ({"data_version": 6, "row_edits": 1050}, 49, False),
        ({"data_version": 6, "item_edits": 101}, 209, False),
        ({"data_version": 6, "item_edits": 101}, 210, True),
        ({"data_version": 6, "item_edits": 105}, 100, True),
        ({"data_version": 6, "row_edits": 1001}, 3610, True),
        ({"data_version": 6, "bulk_version": 6, "bulk_at": 99 * SECOND}, 100, False),
        ({"data_version": 6, "bulk_version": 6, "bulk_at": 99 * SECOND}, 103, True),
        ({"last_training": None}, 3, True),
    ],
)
def test_when_a_dataset_is_retrained(changes, seconds, due):
    state = {"data_version": 5, "row_edits": 1000, "item_edits": 100, "last_training": asdict(TEN_SECOND_RUN)}
    assert is_due(Dataset(1, "d", created_at=0, **state | changes), seconds * SECOND) == due
