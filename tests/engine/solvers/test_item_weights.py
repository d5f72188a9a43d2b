import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array

from app.engine.solvers import item_weights
from tests.support.states import state_of


def test_what_follows_what():
    state = state_of(
        [(0, item, "purchase", 1) for item in (0, 1, 2, 3)] + [(1, item, "purchase", 1) for item in (0, 1)]
    )
    sequences = item_weights.Sequences(state.evidence.indptr, state.evidence.item, 4)
    found = sequences.weights(window=2, half_life=1, directions=(1, 0.1), k=9).toarray()
    pairs = np.array([[0, 2, 0.5, 0], [0.2, 0, 1, 0.5], [0.05, 0.1, 0, 1], [0, 0.05, 0.1, 0]])
    np.testing.assert_allclose(found, pairs / np.sqrt(np.outer([7, 7, 6, 6], [7, 7, 6, 6])), rtol=1e-6)


def _liked(users=300, items=25):
    return csr_array((np.random.default_rng(0).random((users, items)) < np.linspace(0.05, 0.4, items)).astype(float))


def test_cooccurrence_keeps_the_products_with_the_largest_cosines():
    liked = _liked()
    rows = item_weights.damped(liked, 0.5).toarray()
    gram = rows.T @ rows
    norms = np.sqrt(np.diag(gram))
    cosines = gram / (np.outer(norms, norms) + item_weights.SHRINKAGE) * (1 - np.eye(25))
    kept = cosines >= np.sort(cosines)[:, [-6]]
    np.testing.assert_allclose(item_weights.cosine_weights(liked, 6).toarray(), cosines**2 * kept, rtol=1e-4)


def test_with_every_item_as_a_neighbor_the_regression_is_non_negative_ridge():
    liked = _liked()
    rows = item_weights.damped(liked, 0.5).toarray()
    found = item_weights.Cooccurrence(liked, 25).regression_weights(40).toarray()
    for item in (0, 12, 24):
        others = np.delete(rows, item, axis=1)
        exact = nnls(np.vstack([others, np.sqrt(40) * np.eye(24)]), np.append(rows[:, item], np.zeros(24)))[0]
        np.testing.assert_allclose(np.delete(found[:, item], item), exact, atol=3e-3)
