import time
from dataclasses import asdict, replace
from itertools import pairwise

import pytest

from app.store.datasets import Dataset
from app.training.schedule import LastTraining, next_training, rested_at
from app.values import SECOND
from tests.support.client import Dataset as Client
from tests.support.servers import eventually, running

TEN_SECOND_RUN = LastTraining(5, 1000, 100, row_edits=1000, item_edits=100, started_at=0, finished_at=10 * SECOND)


def is_due(dataset, moment):
    return (planned := next_training(dataset)) is not None and moment >= planned.at


def imported(first, last):
    return {"data_version": 6, "bulk_version": 6, "bulk_since": first * SECOND, "bulk_at": last * SECOND}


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
        (imported(99, 99), 100, False),
        (imported(99, 99), 102, True),
        (imported(11, 11), 14, True),
        (imported(90, 99), 100, True),
        ({"last_training": None}, 3, True),
        ({"last_training": None, **imported(0, 9)}, 10, True),
    ],
)
def test_when_a_dataset_is_retrained(changes, seconds, due):
    state = {"data_version": 5, "row_edits": 1000, "item_edits": 100, "last_training": asdict(TEN_SECOND_RUN)}
    assert is_due(Dataset(1, "d", created_at=0, **state | changes), seconds * SECOND) == due


@pytest.mark.parametrize("every", [1, 2, 5, 20])
def test_endless_small_imports_are_trained_on_without_taking_the_machine(every):
    last, starts, waiting_since = TEN_SECOND_RUN, [], 10
    for second in range(10, 3600):
        state = imported(waiting_since, second // every * every) | {"row_edits": 1001, "item_edits": 100}
        if second >= waiting_since and is_due(
            Dataset(1, "d", created_at=0, last_training=asdict(last), **state), second * SECOND
        ):
            started, finished = second * SECOND, (second + 10) * SECOND
            last = replace(
                last, started_at=started, finished_at=finished, rested_at=rested_at(last, started, finished, True)
            )
            starts.append(second)
            waiting_since = second + 10
    assert 55 <= len(starts) <= 76
    assert max(later - earlier for earlier, later in pairwise(starts)) <= 60


@pytest.mark.slow
def test_a_model_says_what_it_waits_for_and_steady_imports_do_not_hold_it_back(tmp_path):
    with running(home=tmp_path) as client:
        films = Client(client, "films").with_films()
        assert "pause in imports" in films.get("/models/svd")["waiting_for"]

        def import_and_look():
            films.load("ratings", f"user_id,item_id,rating\nu{time.monotonic_ns()},jedi,4\n")
            return films.get("/models/svd")["trained"]

        eventually(import_and_look, pause=0.5)
        eventually(lambda: {model["waiting_for"] for model in films.results("/models")} == {None})
        films.train().rate("s0", "jedi", 5)
        eventually(lambda: "5% of the rows" in films.get("/models/svd")["waiting_for"])


def test_popular_answers_before_any_training_and_the_others_wait_to_be_asked(data):
    data.rate("a", "x", 5)
    assert data.results("/users/b/recommendations", model="popular") == [{"id": "x", "score": 1, "source": "popular"}]
    states = {model["name"]: (model["state"], model["waiting_for"]) for model in data.results("/models")}
    assert states["popular"] == ("ready", None)
    assert states["svd"] == ("untrained", f"a call of POST {data.base}/train")
