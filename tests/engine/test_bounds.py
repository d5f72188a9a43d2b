"""The bounds on training, with their thresholds lowered to the size of a small shop."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from app.artifacts import model_files
from app.artifacts.files import Files
from app.engine.arrays import unpacked
from app.engine.blend import tuning
from app.engine.content import features, space
from app.engine.data import subsets
from app.engine.data.baskets import baskets_of
from app.engine.data.catalog import Item, User
from app.engine.fitting import FitContext
from app.engine.models import content
from app.engine.pipeline import RankingOptions, recommend
from app.engine.registry import Definition
from app.engine.signals import base, next_item
from app.engine.signals import content as content_signals
from app.engine.solvers.decomposition import decompose, decompose_roughly
from app.engine.solvers.item_weights import allotted
from app.training.budget import estimate
from app.values import DAY
from tests.support.states import fitted, shop, state_of

SHOP = shop()


@pytest.fixture
def large(monkeypatch):
    for name, value in {"LARGE_ROWS": 100, "SAMPLED_ROWS": 2500, "MOST_WEIGHTS": 600}.items():
        monkeypatch.setattr(base, name, value)
    monkeypatch.setattr(tuning, "TUNED_ROWS", 2200)
    monkeypatch.setattr(next_item, "FEWEST_ROWS", 100)
    # A large fit collects garbage after each stage, which at this size would be nearly all of its time.
    monkeypatch.setattr("gc.collect", lambda: 0)


def edited(state, *items):
    return replace(state, catalog=state.catalog.updated(items, state.catalog.types))


def test_a_sample_holds_whole_histories_and_no_more_rows_than_asked():
    sample = subsets.sampled(SHOP, 1000)
    kept = [user for user in range(240) if len(sample.history(user))]
    assert 970 < sample.item_stats.rows.sum() <= 1000
    assert all(np.array_equal(sample.history(user).time, SHOP.history(user).time) for user in kept)
    assert subsets.sampled(SHOP, 10**6) is subsets.sampled(SHOP, None) is SHOP


def test_a_budget_of_weights_favors_items_with_rows():
    counts = np.repeat([0, 1, 100, 10_000], 50)
    assert allotted(counts, 30, 4500).tolist() == [0] * 50 + [30] * 150
    assert allotted(counts, 30, 2050)[::50].tolist() == [0, 1, 10, 30]


def test_only_the_latest_baskets_are_kept():
    baskets = baskets_of(SHOP)
    latest = baskets.latest(500)
    assert 495 < latest.matrix.nnz <= 500
    assert np.array_equal(np.sort(latest.time), np.sort(baskets.time)[-len(latest.time) :])


@pytest.mark.parametrize(("algorithm", "stored"), [("user-knn", "users"), ("item-knn", "items")])
def test_max_rows_bounds_a_neighborhood_and_everyone_still_gets_a_list(algorithm, stored):
    model = fitted(SHOP, algorithm, max_rows=1000)
    assert unpacked(stored, model.fitted.arrays).nnz <= 1000
    assert all(np.nanmax(model.score_all(SHOP.query(user), SHOP)) > 0 for user in range(20))
    assert Definition(algorithm=algorithm, preset="textbook").resolve()[1].max_rows is None


def test_the_rough_decomposition_finds_the_strong_factors():
    random = np.random.default_rng(0)
    matrix = csr_array(random.random((900, 400)) < 0.02 + 0.5 * (np.arange(900)[:, None] % 5 == np.arange(400) % 5))
    (sigma, items), (rough, directions) = (each(matrix.astype(float), 5) for each in (decompose, decompose_roughly))
    assert rough == pytest.approx(sigma, rel=1e-3)
    assert directions @ directions.T == pytest.approx(items @ items.T, abs=1e-3)


def test_a_large_blend_keeps_to_its_budget_and_to_the_users_aisles(large):
    model = fitted(SHOP, "blend")
    assert model.tuning.account["learned"]
    assert 500 < len(model.fitted.arrays["signals.follows.weights.data"]) <= 600
    for user in range(10):
        listed = recommend(model, SHOP.query(user), SHOP, RankingOptions(1, 220 * DAY))
        assert listed[0].item // 10 in SHOP.history(user).item // 10


def test_retraining_goes_on_from_the_last_model_unless_a_user_was_erased(large, monkeypatch):
    first = fitted(SHOP, "blend", time_budget_seconds=0).fitted
    context, cold = FitContext(previous=first, routine=True), first.arrays["signals.next-item.squares"]
    with monkeypatch.context() as patch:
        patch.setattr(content_signals, "content_weights", None)
        assert (fitted(SHOP, "blend", context=context).fitted.arrays["signals.next-item.squares"] > cold).all()
    (user_index := SHOP.user_index.copy()).update([User(240, None, {}, erased=True)], {})
    again = fitted(replace(SHOP, user_index=user_index), "blend", context=context).fitted
    for name in ("signals.next-item.directions", "signals.als.items"):
        assert again.arrays[name] == pytest.approx(first.arrays[name], abs=1e-4)


def test_a_large_catalog_keeps_its_features_through_a_few_edits_but_not_a_deletion(monkeypatch):
    monkeypatch.setattr(content, "ALWAYS_REFITTED_BELOW", 10)
    context = FitContext(previous=fitted(SHOP, "content").fitted, routine=True)
    moved, novel = Item(0, "i0", {"aisle": "a1"}, version=2), Item(1, "i1", {"aisle": "new"}, version=2)

    def refitted(*items):
        return fitted(edited(SHOP, *items), "content", context=context)

    assert unpacked("vectors", refitted(moved).fitted.arrays)[[0]].toarray().tolist() == [[0, 1, 0, 0, 0, 0]]
    assert "aisle=new" not in refitted(novel).space.names
    assert "aisle=new" in refitted(moved, novel).space.names
    assert "aisle=new" in refitted(novel._replace(deleted=True)).space.names


def test_content_vectors_are_the_same_in_runs(monkeypatch):
    whole = unpacked("vectors", fitted(shop(10), "content").fitted.arrays)
    for module in (features, space):
        monkeypatch.setattr(module, "RECORDS_AT_ONCE", 7)
    assert (unpacked("vectors", fitted(shop(10), "content").fitted.arrays) != whole).nnz == 0


def test_the_estimate_counts_text():
    params = Definition(algorithm="content").resolve()[1]
    short, long = (state_of([], [{"about": "word " * count}] * 1000, {"about": "text"}) for count in (1, 301))
    assert 300_000 * 50 < estimate(params, long) - estimate(params, short) < 300_000 * 200


def daily(days, late=()):
    """Ten items a day, which one user reads on that day."""
    rows = [(0, item, "view", 1, item // 10 * DAY + item) for item in range(10 * days)]
    state = state_of([*rows, *late])
    items = (Item(k, f"i{k}", {}, expires_at=(k // 10 + 1) * DAY + 1) for k in range(10 * days))
    return replace(edited(state, *items), policy=replace(state.policy, half_life=DAY))


def test_items_that_are_long_gone_leave_training_unless_someone_has_just_read_them(monkeypatch):
    assert not len(subsets.retired_items(daily(20)))
    monkeypatch.setattr(subsets, "FEWEST_KEPT_ITEMS", 10)
    assert not len(subsets.retired_items(daily(2)))
    state = daily(20, [(1, 5, "view", 1, 19 * DAY + 500)])
    current = subsets.without_items(state, subsets.retired_items(state))
    assert np.flatnonzero(current.item_stats.rows).tolist() == [5, *range(181, 200)]


def test_items_without_rows_take_no_room_in_model_files(tmp_path):
    model, files = fitted(edited(SHOP, *(Item(k, str(k), {}) for k in range(60, 6000))), "als"), Files(tmp_path)
    name = model_files.write(files, "0" * 16, Definition(algorithm="als"), model.fitted, 6000)
    assert sum(file.stat().st_size for file in (tmp_path / name).iterdir()) < 5000
    assert np.array_equal(model_files.load(files, name).items, model.items)
