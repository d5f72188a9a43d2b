"""All of training on a cluster but Spark's scheduler: the tasks run in this process, from what was staged for them."""

import gc
import tracemalloc
from contextvars import Context
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest

from app.engine import cluster
from app.engine.blend import tuning
from app.engine.data import interactions
from app.engine.data.catalog import UserIndex
from app.engine.data.interactions import Interactions
from app.engine.data.state import DatasetState
from app.engine.data.stored_users import StoredUsers, User
from app.engine.fitting import CannotTrain, FitContext
from app.engine.models import next_item as embeddings
from app.engine.ranker import learning
from app.engine.signals import base, next_item
from app.engine.signals.bank import fit_signals
from app.engine.signals.base import TrainingData
from app.engine.similarity.measures import MEASURES
from app.engine.solvers import item_weights
from app.settings import Settings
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
    del theirs
    gc.collect()
    assert not list(executors.folder.iterdir())


def test_a_blend_is_tuned_alike_on_an_executor(executors, monkeypatch):
    monkeypatch.setattr(learning, "STEPS", 10)
    monkeypatch.setattr(tuning, "TUNED_ROWS", 2500)
    state = shop()
    ours, theirs = both(executors, lambda: fitted(state, "blend"))
    assert theirs.tuning.account["learned"]
    assert theirs.tuning.held_out == ours.tuning.held_out
    np.testing.assert_allclose(theirs.tuning.slopes, ours.tuning.slopes, rtol=1e-3)


def test_a_blend_with_ratings_and_user_attributes_predicts_alike(executors):
    state = two_tastes("stars")
    ours, theirs = both(executors, lambda: fitted(state, "blend"))
    assert_alike(ours.fitted.part("users"), theirs.fitted.part("users"))
    asked = (state.query(3), state, np.arange(24))
    np.testing.assert_allclose(theirs.predict(*asked), ours.predict(*asked), atol=1e-3)


def test_the_driver_maps_the_weights_and_never_reads_them_in(executors):
    with cluster.working_on(executors):
        signals = fit_signals(TrainingData(shop()))
    for name in ("ease", "cosine", "orders", "follows", "content"):
        array = signals.part(name).arrays["weights.data"]
        while not isinstance(array, np.memmap):
            array = array.base
        assert array.filename.parent == executors.folder


def test_a_snapshots_array_is_staged_once(executors, tmp_path_factory):
    np.save(path := tmp_path_factory.mktemp("snapshot") / "item.npy", np.arange(1000))
    items = np.asarray(np.load(path, mmap_mode="r"))
    with cluster.working_on(executors):
        sums = [cluster.elsewhere(partial(np.sum, part)) for part in (items[:500], items[500:], items[:500])]
    assert sums == [124_750, 374_750, 124_750]
    assert len(list(executors.folder.iterdir())) == 2


def test_executors_are_not_sent_the_settings(executors):
    context = FitContext(Settings(database_url="postgresql://shop:secret@db/shop"), retired_rows=7)
    with cluster.working_on(executors):
        assert cluster.elsewhere(lambda: (context.settings.database_url, context.retired_rows)) == (None, 7)


def test_an_executors_refusal_is_raised_by_the_driver(executors):
    with cluster.working_on(executors):
        results = executors.run([0, 1], lambda *_: fitted(state_of([], items=2), "als"))
    with pytest.raises(CannotTrain, match="no ratings or events"):
        next(results)


def test_a_catalog_with_no_likes_trains(executors):
    state = state_of([(0, 0, "dislike", 1), (1, 1, "dislike", 1)])
    assert_alike(*both(executors, lambda: fit_signals(TrainingData(state))))


def everyone_buys_everything(users, items=200):
    time, ones = np.arange(users * items) * 1000, np.ones(users * items)
    item = np.argsort(np.random.default_rng(0).random((users, items))).ravel()
    columns = {"item": item, "type": ones, "value": ones, "time": time, "order": time // 20_000 + 1}
    rows = Interactions.of(np.repeat(np.arange(users), items), users, columns)
    blank, stored = state_of([], items=items), StoredUsers.empty().updated([User(k, f"u{k}", {}) for k in range(users)])
    return DatasetState.of(blank.catalog, UserIndex(stored), blank.policy, rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "params"), [("blend", {"time_budget_seconds": 0}), ("als", {"iterations": 1}), ("item-knn", {"k": 2})]
)
def test_the_drivers_memory_does_not_grow_with_the_rows(executors, monkeypatch, algorithm, params):
    for module, name in ((cluster, "ENTRIES"), (interactions, "ROWS"), (item_weights, "CELLS")):
        monkeypatch.setattr(module, f"{name}_AT_ONCE", 8000)
    monkeypatch.setattr(base, "EASE_ITEMS", 150)
    monkeypatch.setattr(base, "WIDE_NEIGHBORS", 5)
    # pathlib interns each file's name, and Python's table of those grows by megabytes at a time.
    monkeypatch.setattr("sys.intern", str)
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
