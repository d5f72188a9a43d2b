import numpy as np
import pytest

from app.engine.solvers.inner_products import InnerProducts


@pytest.mark.parametrize(("size", "k"), [(1, 3), (33, 40), (700, 1), (700, 10)])
def test_the_search_finds_what_ranking_every_item_does(size, k):
    random = np.random.default_rng(size)
    # Whole numbers, so that every product is exact and many tie.
    items = (random.integers(-2, 3, (size, 5)) * random.choice([0, 1, 1, 1, 2, 9], (size, 1))).astype(np.float32)
    users, eligible = random.integers(-3, 4, (131, 5)), random.random(size + 2) < 0.9
    skipped = [random.integers(size + 2, size=random.integers(60)) for _ in users]
    found, products = InnerProducts(items, eligible).best(users, skipped, k, 0.0)
    for user, own, listed, scores in zip(users, skipped, found, products, strict=True):
        every = items @ user
        wanted = np.setdiff1d(np.flatnonzero(eligible[:size] & items.any(axis=1) & (every >= 0)), own)
        best = wanted[np.argsort(-every[wanted], kind="stable")][:k].tolist()
        assert listed.tolist() == best + [-1] * (k - len(best))
        assert scores[: len(best)].tolist() == every[best].tolist()
