"""What holds for every model, on stars, on likes and dislikes, on events alone, and on a mixture."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.artifacts import model_files
from app.artifacts.files import Files
from app.engine.data.catalog import Item
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, GivenFactors
from app.engine.pipeline import MODEL, RankingOptions, recommend
from app.engine.predict import predict
from app.engine.registry import ALGORITHMS, Definition
from app.engine.similarity.measures import MEASURES
from tests.support.states import fitted, interactions, state_of, two_tastes

DEFAULTS = {name: Definition(algorithm=name) for name in ALGORITHMS}
DEFAULTS["imported"] = Definition(algorithm="imported", params={"center": "neutral"})
VARIANTS = {
    **{f"{name} textbook": Definition(algorithm=name, preset="textbook") for name in ALGORITHMS},
    **{f"content {name}": Definition(algorithm="content", params={"measure": name}) for name in MEASURES},
    "user-knn per item": Definition(
        algorithm="user-knn", params={"neighborhood": "per-item", "k": 3, "center": "mean"}
    ),
    "item-knn per user": Definition(
        algorithm="item-knn", params={"neighborhood": "per-user", "k": 3, "center": "mean"}
    ),
    "item-knn by distance": Definition(algorithm="item-knn", params={"measure": "manhattan", "include_self": True}),
    "content pairs": Definition(algorithm="content", params={"pairs": True, "half_life_days": 3}),
    "content in reverse": Definition(algorithm="content", params={"direction": "users"}),
    "trending": Definition(algorithm="popular", params={"half_life_days": 30}),
    "svd baseline": Definition(algorithm="svd", params={"center": "baseline", "factors": 3}),
}
EVERY = DEFAULTS | VARIANTS
SIGNALS = ["stars", "likes", "events", "mixed"]
IMPOSSIBLE = [("biased-mf", "events"), ("together", "stars"), ("together", "likes")]
DEFAULT_CASES = [(name, signal) for name in DEFAULTS for signal in SIGNALS if (name, signal) not in IMPOSSIBLE]
CASES = DEFAULT_CASES + [(name, "mixed") for name in VARIANTS]
PERSONAL = [name for name, definition in DEFAULTS.items() if ALGORITHMS[definition.algorithm].needs_training]
# biased-mf orders by predicted rating, where one rating says less than the items' biases. repeat offers nothing new.
RANKING = [name for name in PERSONAL if name not in ("biased-mf", "repeat")]
ON_STARS = [name for name in PERSONAL if (name, "stars") not in IMPOSSIBLE]
LIKE = {"stars": ("rating", 5), "likes": ("rating", 1), "events": ("purchase", 1), "mixed": ("purchase", 1)}


def fit(name, state):
    parity = np.eye(2)[np.arange(len(state.catalog)) % 2]
    given = GivenFactors(np.arange(len(parity)), parity - 0.5, np.array([1]), np.array([[0, 1.0]]))
    return fitted(state, EVERY[name].algorithm, EVERY[name].preset, FitContext(given=given), **EVERY[name].params)


@cache
def trained(name, signal):
    state = two_tastes(signal, users=200)
    return fit(name, state), state


def listed(model, query, state, n=5):
    return recommend(model, query, state, RankingOptions(n, 0, query.seen))


def assert_lists_all(model, entries, eligible):
    """A model that lists only items of one kind, such as new ones, need not list them all."""
    items = sorted(entry.item for entry in entries)
    assert items == sorted(set(eligible) & set(items) if model.lacking else eligible)


def total(explanation):
    return sum(float(terms.amounts.sum()) for terms in explanation)


@pytest.mark.parametrize(("name", "signal"), [case for case in DEFAULT_CASES if case[0] in RANKING])
def test_a_newcomer_is_personal_from_the_first_rating(name, signal):
    model, state = trained(name, signal)
    for item in (2, 5):
        entries = listed(model, Query.of(interactions([(0, item, *LIKE[signal])]), state.policy), state, 3)
        assert [(entry.item % 2, entry.source) for entry in entries] == [(item % 2, MODEL)] * 3


@pytest.mark.parametrize("name", [name for name in ON_STARS if name in RANKING])
def test_one_bad_rating_does_not_bring_more_of_the_same(name):
    model, state = trained(name, "stars")
    entries = listed(model, Query.of(interactions([(0, 2, "rating", 1)]), state.policy), state, 3)
    assert [entry.item % 2 for entry in entries] == [1, 1, 1]


def test_one_rating_moves_biased_mfs_ratings_of_its_kind_the_most():
    model, state = trained("biased-mf", "stars")
    high, low = (model.score_all(Query.of(interactions([(0, 2, "rating", r)]), state.policy), state) for r in (5, 1))
    assert (high - low)[::2].min() > (high - low)[1::2].max()


@pytest.mark.parametrize("name", ON_STARS)
def test_with_no_history_popularity_answers(name):
    model, state = trained(name, "stars")
    entries = listed(model, state.query(None), state)
    assert [(entry.score, entry.source) for entry in entries] == [
        (s, "popular") for s in sorted(state.popularity)[::-1][:5]
    ]


@pytest.mark.parametrize(("name", "signal"), CASES)
@settings(max_examples=8)
@given(history=st.dictionaries(st.integers(0, 23), st.sampled_from([1, 2, 3, 5, "purchase", "view"]), min_size=1))
def test_reasons_add_up_to_scores_and_to_ratings(name, signal, history):
    model, state = trained(name, signal)
    rows = [(0, item, *((said, 1) if isinstance(said, str) else ("rating", said))) for item, said in history.items()]
    query = Query.of(interactions(rows), state.policy, attributes={"side": "odd", "age": 21})
    entries = recommend(model, query, state, RankingOptions(24, 0))
    assert list(map(total, entries.explanations())) == pytest.approx([entry.score for entry in entries], abs=1e-4)
    for score, rating, _, terms in predict(model, query, state, np.arange(24), explain=True):
        assert (rating is not None) == state.has_ratings
        clipped = np.clip(total(terms), *state.policy.scale)
        assert (score if rating is None else rating) in (pytest.approx(total(terms), abs=1e-4), pytest.approx(clipped))


@pytest.mark.parametrize("name", [name for name in ON_STARS if name != "repeat"])
def test_predicted_ratings_tell_tastes_apart(name):
    model, state = trained(name, "stars")
    even_users = [predict(model, state.query(user), state, np.arange(24), explain=False) for user in range(0, 40, 2)]
    ratings = np.array([[prediction.rating for prediction in predictions] for predictions in even_users])
    assert 1 <= ratings.min() <= ratings.max() <= 5
    assert ratings[:, ::2].mean() > ratings[:, 1::2].mean() + 0.3


@pytest.mark.parametrize(("name", "signal"), CASES)
def test_it_serves_alike_from_its_files_and_with_items_that_it_never_saw(name, signal, tmp_path):
    model, state = trained(name, signal)
    files = Files(tmp_path)
    loaded = model_files.load(files, model_files.write(files, "uid", EVERY[name], model.fitted))
    assert listed(loaded, state.query(3), state) == listed(model, state.query(3), state)

    catalog = state.catalog.updated([Item(24, "new", {"kind": "odd"}, version=2)], state.catalog.types)
    later = DatasetState.of(catalog, state.user_index, state.policy, state.histories.whole())
    query = Query.of(interactions([(0, 24, "rating", 1), (0, 1, *LIKE[signal])]), state.policy)
    assert_lists_all(loaded, listed(loaded, query, later, 30), [0, *range(2, 24)])
    assert all(np.isfinite(p.score) for p in predict(loaded, query, later, np.array([24, 0, -1, 0]), explain=True))


@pytest.mark.parametrize("name", DEFAULTS)
def test_training_again_gives_the_same_model(name):
    model, state = trained(name, "mixed")
    assert listed(fit(name, state), state.query(3), state) == listed(model, state.query(3), state)


ODD_DATA = {
    "nothing": [],
    "one rating": [(0, 0, "rating", 4)],
    "one user": [(0, item, "rating", 1 + item) for item in range(3)],
    "everything is 3": [(user, item, "rating", 3) for user in range(3) for item in range(4)],
    "everything is 0": [(user, item, "rating", 0) for user in range(3) for item in range(3)],
    "nothing in common": [(user, user, "purchase", 1) for user in range(4)],
    "only impressions": [(user, 0, "impression", 1) for user in range(3)],
}


@pytest.mark.parametrize("case", ODD_DATA)
@pytest.mark.parametrize("name", EVERY)
def test_odd_data_gets_a_sound_answer_or_a_reason(name, case):
    state = state_of(ODD_DATA[case], [{"kind": "a"}] * 4, {"kind": "category"})
    try:
        model = fit(name, state)
    except CannotTrain:
        assert name != "popular" and (name != "blend" or not state.item_stats.user_counts.any())
        return
    assert all(np.isfinite(array).all() for array in model.fitted.arrays.values())
    for query in (state.query(0), replace(state.query(0), user=None)):
        entries = listed(model, query, state)
        assert_lists_all(model, entries, {0, 1, 2, 3} - set(query.seen))
        answers = predict(model, query, state, np.arange(4), explain=True)
        assert np.isfinite([[p.score, p.rating or 0, total(p.explanation)] for p in answers]).all()
