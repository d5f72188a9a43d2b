import numpy as np
import pytest

from app.engine import kernels
from app.engine.solvers import links
from tests.support.worlds import fitted, random_ratings, world_of, world_of_matrix


@pytest.mark.parametrize("compiled_from", [0, 1e9])
def test_ease_is_the_ridge_regression_of_each_item_on_the_others(monkeypatch, compiled_from):
    monkeypatch.setattr(kernels, "MANY_ROWS", compiled_from)
    world = world_of_matrix(random_ratings(0, 40, 300, 0.1))
    table = world.matrix("evidence").toarray()
    found = fitted(world, "ease", "textbook", regularization=3).links.toarray()
    for item in (0, 150, 299):
        others = np.delete(table, item, axis=1)
        expected = np.linalg.solve(others.T @ others + 3 * np.eye(299), others.T @ table[:, item])
        np.testing.assert_allclose(found[:, item], np.insert(expected, item, 0), atol=1e-4)


def test_past_its_budget_ease_keeps_the_items_with_the_most_users():
    world = world_of([(user, item, "purchase", 1) for item in range(8) for user in range(item + 1)])
    found = fitted(world, "ease", max_items=4, k=2).links
    assert (np.diff(found.indptr).tolist(), found.indices.min() >= 4) == ([0, 0, 0, 0, 2, 2, 2, 2], True)


def test_what_follows_what():
    world = world_of(
        [(0, item, "purchase", 1) for item in (0, 1, 2, 3)] + [(1, item, "purchase", 1) for item in (0, 1)]
    )
    found = links.sequence_links(world.evidence, 4, window=2, half_life=1, directions=(1, 0.1), k=9).toarray()
    pairs = np.array([[0, 2, 0.5, 0], [0.2, 0, 1, 0.5], [0.05, 0.1, 0, 1], [0, 0.05, 0.1, 0]])
    np.testing.assert_allclose(found, pairs / np.sqrt(np.outer([7, 7, 6, 6], [7, 7, 6, 6])), rtol=1e-6)
