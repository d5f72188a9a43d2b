"""Compiled loops must give what plain code does."""

import math

import numpy as np
import pytest
from scipy.sparse import random_array

from app.engine.arrays import best_of_rows, top
from app.engine.data.evidence import Evidence
from app.engine.data.leaders import taken
from app.engine.data.policy import DECISIVE_WEIGHT, EventRule, Policy, Scale
from app.engine.data.query import Query
from app.engine.kernels.features import LANES
from app.engine.kernels.item_weights import sum_over_history
from app.engine.kernels.retrieval import MARKS, place_candidates, take_listed
from app.engine.similarity import nearest
from app.engine.similarity.nearest import COMPILED_MEASURES
from app.engine.solvers.least_squares import RowSolver, normal_matrix
from app.engine.solvers.vector_index import VectorIndex, build_index
from tests.support.states import TYPES, fitted, interactions, random_ratings, state_of_matrix


def _merged(rows, policy):
    """The strength and the rating of one user's (type, value) rows on one item."""
    ratings = [value for type_, value in rows if type_ == 0]
    rating = policy.scale.bounded(np.array(ratings, float))[-1] if ratings else math.nan
    weights = [policy.weights[type_] if type_ else math.inf for type_, _ in rows]
    deciding = [weight for weight in weights if weight < 0 or weight >= DECISIVE_WEIGHT]
    if deciding and deciding[-1] < 0:
        return min(weights), rating
    if ratings:
        return policy.scale.strength(np.array([rating]))[0], rating
    count = sum(max(weight, 0) * value for weight, (_, value) in zip(weights, rows, strict=True)) / max(weights)
    return max(weights) * (-1 if count < 0 else min(count, 1) + math.log(max(count, 1)) / 4), rating


def test_evidence():
    random = np.random.default_rng(0)
    rows = [
        (random.integers(150), random.integers(6), random.choice(TYPES), random.choice([-2, 0, 0.5, 1, 1, 3, 5]))
        for _ in range(2000)
    ]
    policy, histories = Policy(Scale(1, 5), TYPES, {"purchase": EventRule(weight=2)}), interactions(rows, 153)
    evidence = Evidence.of(histories, policy)
    for user in range(153):
        own, by_item, times = histories.of_user(user), {}, {}
        for item, type_, value, time in zip(own.item, own.type, own.value, own.time, strict=True):
            if type_ == 0 or policy.weights[type_]:
                by_item[item], times[item] = [*by_item.pop(item, []), (type_, value)], time
        found = evidence.of_users(user, user + 1)
        expected = [(item, times[item], *_merged(each, policy)) for item, each in by_item.items()]
        columns = np.column_stack([found.item, found.time, found.strength, found.rating])
        np.testing.assert_allclose(columns, np.reshape(expected, (-1, 4)), rtol=1e-12)


@pytest.mark.parametrize("measure", COMPILED_MEASURES)
@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("item-knn", {"k": 4, "min_overlap": 2}),
        ("item-knn", {"k": None, "shrinkage": 0}),
        ("user-knn", {"k": 5, "shrinkage": 0}),
        ("user-knn", {"k": 3, "neighborhood": "per-item"}),
    ],
)
@pytest.mark.parametrize("uniform", [False, True])
def test_neighbors_and_their_votes_with_many_ties(monkeypatch, measure, algorithm, params, uniform):
    ratings = np.round(random_ratings(1, 40, 25, 0.25)) - 1
    state = state_of_matrix(ratings * 0 + 3 if uniform else ratings)
    queries = [state.query(None), *map(state.query, range(10)), Query.of(state.history(3), state.policy)]

    def answers():
        model = fitted(state, algorithm, measure=measure, **params)
        return model.fitted.arrays, [model.predict(query, state, np.arange(0, 25, 2)) for query in queries]

    compiled, compiled_answers = answers()
    monkeypatch.setattr(nearest, "COMPILED_MEASURES", ())
    plain, plain_answers = answers()
    for name in plain:
        np.testing.assert_allclose(compiled[name], plain[name], atol=1e-11, err_msg=name)
    np.testing.assert_allclose(compiled_answers, plain_answers, atol=1e-9)
    assert np.isfinite(plain_answers).mean() > 0.3 or (uniform and measure in ("pearson", "adjusted-cosine"))


@pytest.mark.parametrize("n", [1, 10, 700])
def test_the_best_of_many_scores(n):
    random = np.random.default_rng(0)
    scores = random.choice([np.nan, -1, 0, 0.5, 1, 2, 3], (3, 700)).astype(np.float32)
    eligible = random.random(700) < 0.7
    for row, items in zip(scores, best_of_rows(scores, eligible, 0.0, n)[0], strict=True):
        assert items[items >= 0].tolist() == top(row, np.flatnonzero(eligible & (row >= 0)), n).tolist()


@pytest.mark.parametrize("n", [0, 1, 50, 160, 3000])
def test_the_best_in_no_order(n):
    random = np.random.default_rng(n)
    for scores in (random.normal(size=2500), np.arange(2500), random.choice([np.nan, 0, 1, 2], 2500)):
        scores, eligible = scores.astype(np.float32), random.random(2600) < 0.7
        left, expected = eligible.copy(), top(scores, np.flatnonzero(eligible[:2500] & (scores > 0)), n)
        items = taken(take_listed, n, left, np.arange(2500, dtype=np.int32), scores, 0)
        assert np.flatnonzero(left != eligible).tolist() == sorted(items)
        assert len(set(items)) == len(items)
        assert sorted(scores[items], reverse=True) == scores[expected].tolist()


def test_the_vector_index_finds_nearly_what_a_full_search_does_under_any_filter():
    random = np.random.default_rng(0)
    vectors = (
        random.normal(size=(150, 64))[random.integers(150, size=30_000)] + random.normal(size=(30_000, 64)) / 2
    ).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    index = VectorIndex(build_index(vectors, np.arange(len(vectors))))
    for share in (1, 0.05, 0.002):
        eligible, found = random.random(len(vectors)) < share, []
        for query in vectors[:20]:
            best = top(vectors @ query, np.flatnonzero(eligible), 10)
            found.append(np.isin(best, index.take(query[None], 20, eligible.copy())).mean())
        assert np.mean(found) > 0.97


def test_sums_over_a_history_are_a_matrix_product_even_where_marks_are_shared():
    random, size = np.random.default_rng(0), 3 * MARKS
    matrix = random_array((40, size), density=0.02, format="csr", dtype=np.float32, rng=random)
    # The last item is newer than the matrix, and each row is longer than the scratch array.
    history, chosen = np.array([7, 0, 39, 12, 3, 21, 40], np.int32), np.array([9, 0, 4], np.int32)
    weights = random.normal(size=(len(history), LANES)).astype(np.float32)
    items = random.choice(size, 5000, replace=False).astype(np.int32)
    places, marks = np.zeros(size, np.int32), np.zeros(MARKS, bool)
    place_candidates(items, places, marks)
    totals, sums = np.zeros((len(items) + 1, LANES), np.float32), np.empty((3, len(items)), np.float32)
    parts = (matrix.indptr, matrix.indices, matrix.data)
    sum_over_history(*parts, history, weights, chosen, places, marks, np.empty(100, np.int32), totals, sums)
    assert sums == pytest.approx(weights[:-1, chosen].T @ matrix[history[:-1]][:, items].toarray(), abs=1e-5)
    assert not totals.any()


@pytest.mark.parametrize("width", [5, 48])
def test_one_row_by_conjugate_gradients_is_the_exact_solution(width):
    random = np.random.default_rng(width)
    fixed, diagonal = random.normal(size=(300, width)).astype(np.float32), np.geomspace(30, 3000, width, dtype="f")
    rows, (weights, targets) = np.arange(0, 300, 3, np.int32), random.random((2, 100), np.float32) * 3
    exact = np.linalg.solve(normal_matrix(np.diag(diagonal), fixed[rows], weights), targets @ fixed[rows])
    assert RowSolver(diagonal, fixed).solve(rows, weights, targets)[0] == pytest.approx(exact, abs=1e-5)
