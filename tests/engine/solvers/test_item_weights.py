import numpy as np

from app.engine.solvers import item_weights
from tests.support.states import state_of


def test_what_follows_what():
    state = state_of(
        [(0, item, "purchase", 1) for item in (0, 1, 2, 3)] + [(1, item, "purchase", 1) for item in (0, 1)]
    )
    found = item_weights.sequence_weights(state.evidence, 4, window=2, half_life=1, directions=(1, 0.1), k=9).toarray()
    pairs = np.array([[0, 2, 0.5, 0], [0.2, 0, 1, 0.5], [0.05, 0.1, 0, 1], [0, 0.05, 0.1, 0]])
    np.testing.assert_allclose(found, pairs / np.sqrt(np.outer([7, 7, 6, 6], [7, 7, 6, 6])), rtol=1e-6)
