"""Large data takes compiled paths, which must give what the plain ones do."""

import numpy as np
import pytest

from app.engine import kernels
from app.engine.arrays import best_of_rows, top
from app.engine.data.evidence import Evidence
from app.engine.data.policy import EventRule, Policy, Scale
from app.engine.data.query import Query
from app.engine.kernels.evidence import merge_rows
from app.engine.similarity.nearest import COMPILED_MEASURES
from tests.support.states import TYPES, fitted, interactions, random_ratings, state_of_matrix


@pytest.fixture
def both_ways(monkeypatch):
    def run(work):
        monkeypatch.setattr(merge_rows, "_compiled", None)
        plain = work()
        monkeypatch.setattr(kernels, "MANY_ROWS", 0)
        monkeypatch.setattr(kernels, "MANY_ITEMS", 0)
        return plain, work()

    return run


def test_evidence(both_ways):
    random = np.random.default_rng(0)
    rows = [
        (random.integers(150), random.integers(6), random.choice(TYPES), random.choice([-2, 0, 0.5, 1, 1, 3, 5]))
        for _ in range(2000)
    ]
    policy = Policy(Scale(1, 5), TYPES, {"purchase": EventRule(weight=2)})
    plain, compiled = both_ways(lambda: Evidence.of(interactions(rows, 153), policy))
    for name, column in vars(plain).items():
        np.testing.assert_allclose(getattr(compiled, name), column, rtol=1e-12, err_msg=name)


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
def test_neighbors_and_their_votes_with_many_ties(both_ways, measure, algorithm, params, uniform):
    ratings = np.round(random_ratings(1, 40, 25, 0.25)) - 1
    state = state_of_matrix(ratings * 0 + 3 if uniform else ratings)
    subjects = [state.query(None), *map(state.query, range(10)), Query.of(state.history(3), state.policy)]

    def answers():
        model = fitted(state, algorithm, measure=measure, **params)
        return model.fitted.arrays, [model.predict(query, state, np.arange(0, 25, 2)) for query in subjects]

    (plain, plain_answers), (compiled, compiled_answers) = both_ways(answers)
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
