import numpy as np
from scipy.sparse import csr_array

from app.engine.solvers.regression import NormalisedEase
from tests.support.states import fitted, random_ratings, state_of, state_of_matrix


def test_ease_is_the_ridge_regression_of_each_item_on_the_others():
    state = state_of_matrix(random_ratings(0, 40, 300, 0.1))
    table = state.matrix("evidence").toarray()
    found = fitted(state, "ease", "textbook", regularization=3).item_weights.toarray()
    for item in (0, 150, 299):
        others = np.delete(table, item, axis=1)
        expected = np.linalg.solve(others.T @ others + 3 * np.eye(299), others.T @ table[:, item])
        np.testing.assert_allclose(found[:, item], np.insert(expected, item, 0), atol=1e-4)


def test_past_its_budget_ease_keeps_the_items_with_the_most_users():
    state = state_of([(user, item, "purchase", 1) for item in range(8) for user in range(item + 1)])
    found = fitted(state, "ease", max_items=4, k=2).item_weights
    assert (np.diff(found.indptr).tolist(), found.indices.min() >= 4) == ([0, 0, 0, 0, 2, 2, 2, 2], True)


def test_normalised_ease_regresses_each_item_on_the_others_over_the_root_of_their_number():
    random = np.random.default_rng(0)
    table = random.uniform(0.5, 1, (80, 300)) * (random.random((80, 300)) < random.uniform(0.03, 0.5, (80, 1)))
    lengths = np.count_nonzero(table, axis=1)
    found = NormalisedEase(csr_array(table), 300).item_weights(3, 0, None).toarray()
    # λ and the weights are both in units of the mean weight of an entry.
    penalty, unit = 3 * len(table) / lengths.sum(), len(table) / np.sqrt(lengths).sum()
    for item in (0, 150, 299):
        others = np.delete(table / np.sqrt(lengths)[:, None], item, axis=1)
        expected = np.linalg.solve(others.T @ others + penalty * np.eye(299), others.T @ table[:, item])
        np.testing.assert_allclose(found[:, item], np.insert(expected, item, 0) * unit, atol=1e-3)


def test_items_that_share_no_user_have_no_weight():
    found = NormalisedEase(csr_array([[1.0, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]]), 9).item_weights(1, 0.5, 3)
    assert np.argwhere(found.toarray() > 0).tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]]
    assert found.nnz == 4
