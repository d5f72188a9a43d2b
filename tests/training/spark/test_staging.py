"""All of training on a cluster but Spark's scheduler: the tasks run in this process, from what was staged for them."""

import gc
import tracemalloc
from contextvars import Context
from importlib.util import find_spec

import numpy as np
import pytest

from app.engine import cluster
from app.engine.data import interactions
from app.engine.data.interactions import Interactions
from app.engine.data.state import DatasetState
from app.engine.models import next_item as embeddings
from app.engine.signals import base, next_item
from app.engine.signals.bank import fit_signals
from app.engine.signals.base import TrainingData
from app.engine.similarity.measures import MEASURES
from app.engine.solvers import item_weights
from tests.support.servers import unless_missing
from tests.support.states import fitted, random_ratings, shop, state_of, state_of_matrix, two_tastes


@pytest.fixture
def executors(tmp_path, monkeypatch):
    unless_missing(find_spec("pyspark"), "the spark extra")
    from app.training.spark import staging

    monkeypatch.setattr(staging, "MAPPED_FROM_BYTES", 200)
    monkeypatch.setattr(cluster, "ENTRIES_AT_ONCE", 300)
    monkeypatch.setattr(interactions, "ROWS_AT_ONCE", 250)
    monkeypatch.setattr(embeddings, "MOST_ROUNDS", 1)
    stand_in = staging.Staging(tmp_path, lambda task, ranges: Context().run(list, task(ranges)))
    stand_in.tasks = 3
    return stand_in


def both(executors, fit):
    with cluster.working_on(executors):
        theirs = fit()
    return fit(), theirs


def assert_alike(ours, theirs):
    assert (ours.metadata, ours.arrays.keys()) == (theirs.metadata, theirs.arrays.keys())
    for name, array in ours.arrays.items():
        if name.startswith("als.") and array.ndim == 2:
            # The sign of a factor is arbitrary.
            np.testing.assert_allclose(theirs.arrays[name] @ theirs.arrays[name].T, array @ array.T, atol=1e-3)
        elif name.startswith(("als.", "next-item.", "ease.")):
            # BLAS rounds its sums by how the work is divided.
            np.testing.assert_allclose(theirs.arrays[name], array, rtol=1e-3, atol=1e-5, err_msg=name)
        else:
            np.testing.assert_allclose(theirs.arrays[name], array, rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("measure", MEASURES)
def test_similarities_are_equal(executors, measure):
    state = state_of_matrix(random_ratings(1, users=80, items=25, density=0.4))
    params = {"measure": measure, "k": 6, "min_overlap": 2, "shrinkage": 3, "include_self": True}
    ours, theirs = both(executors, lambda: fitted(state, "item-knn", **params).fitted)
    assert len(ours.arrays["nearest.data"]) > 20
    assert_alike(ours, theirs)


def test_als_scores_alike_with_dislikes(executors):
    state = two_tastes("stars")
    ours, theirs = both(executors, lambda: fitted(state, "als").score_all(state.query(3), state))
    np.testing.assert_allclose(theirs, ours, atol=1e-4)


def test_every_signal_is_equal_and_its_files_go_with_it(executors, monkeypatch):
    monkeypatch.setattr(base, "EASE_ITEMS", 55)
    monkeypatch.setattr(next_item, "FEWEST_ROWS", 0)
    state = shop()
    ours, theirs = both(executors, lambda: fit_signals(TrainingData(state)))
    assert {"ease", "neighbor-regression", "orders", "follows", "als", "next-item", "content"} <= set(ours.metadata)
    assert_alike(ours, theirs)
    gc.collect()
    assert not list(executors.folder.iterdir())


def test_only_the_driver_takes_a_smaller_sample(executors, monkeypatch):
    monkeypatch.setattr(cluster, "FEWEST_DRIVER_ROWS", 2000)
    state = shop()
    data, whole = TrainingData(state), TrainingData(state)
    with cluster.working_on(executors):
        assert 1900 < data.sample.item_stats.rows.sum() <= 2000 < state.item_stats.rows.sum()
        assert data.factor_sample is state
    assert whole.sample is state


def test_a_catalog_with_no_likes_trains(executors):
    state = state_of([(0, 0, "dislike", 1), (1, 1, "dislike", 1)])
    assert_alike(*both(executors, lambda: fit_signals(TrainingData(state))))


def everyone_buys_everything(users, items=200):
    time, ones = np.arange(users * items) * 1000, np.ones(users * items)
    item = np.argsort(np.random.default_rng(0).random((users, items))).ravel()
    columns = {"item": item, "type": ones, "value": ones, "time": time, "order": time // 20_000 + 1}
    rows = Interactions.of(np.repeat(np.arange(users), items), users, columns)
    blank = state_of([], items=items, people=[{}] * users)
    return DatasetState.of(blank.catalog, blank.user_index, blank.policy, rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "params"), [("blend", {"time_budget_seconds": 0}), ("als", {"iterations": 1}), ("item-knn", {"k": 2})]
)
def test_the_drivers_memory_does_not_grow_with_the_rows(executors, monkeypatch, algorithm, params):
    for module, name in ((cluster, "ENTRIES"), (interactions, "ROWS"), (item_weights, "CELLS")):
        monkeypatch.setattr(module, f"{name}_AT_ONCE", 8000)
    monkeypatch.setattr(cluster, "FEWEST_DRIVER_ROWS", 4000)
    monkeypatch.setattr(cluster, "DRIVER_SHARE", 0)
    monkeypatch.setattr(base, "EASE_ITEMS", 150)
    monkeypatch.setattr(base, "WIDE_NEIGHBORS", 5)
    peaks, schedule = [], executors._schedule

    def uncounted(task, ranges):
        peaks.append(tracemalloc.get_traced_memory()[1])
        names = schedule(task, ranges)
        tracemalloc.reset_peak()
        return names

    def peak(users):
        state = everyone_buys_everything(users)
        peaks.clear()
        tracemalloc.start()
        try:
            with cluster.working_on(executors):
                fitted(state, algorithm, **params)
            return max(*peaks, tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()

    # So that the kernels are loaded before memory is traced.
    fitted(everyone_buys_everything(100), algorithm, **params)
    executors._schedule = uncounted
    # 200,000 more rows, and no array that is kept for each has under 4 bytes an entry.
    assert peak(1400) - peak(400) < 2 * 200_000
