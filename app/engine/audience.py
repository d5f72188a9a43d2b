"""The users who are most likely to want an item."""

from itertools import islice

import numpy as np

from app.engine.arrays import Floats, padded, top
from app.engine.data.state import DatasetState
from app.engine.models.plain_vectors import current_vectors

SIMILAR_ITEMS = 100


def likely_users(
    state: DatasetState, item: int, similarities: Floats, n: int, include_seen: bool
) -> list[tuple[int, float]]:
    """Σ evidence × similarity over the item's nearest others, divided by the root of the history's length.

    Without that division, whoever has touched the most items would head every list.
    """
    users, others = current_vectors(state, "users", "evidence"), np.flatnonzero(similarities[: len(state.catalog)] > 0)
    nearest = top(similarities, others[others != item], SIMILAR_ITEMS)
    scores = similarities[nearest] @ users.some_columns(nearest)
    wanted = np.flatnonzero((scores > 0) & padded(state.user_index.named, len(scores)))
    scores[wanted] /= np.sqrt(users.sizes[wanted])
    holders = set() if include_seen else set(users.some_columns(np.array([item])).indices.tolist())
    # Holders are asked one by one, since for some of them the item may be due again.
    best = top(scores, wanted, n + len(holders)).tolist()
    listed = (user for user in best if user not in holders or item not in state.query(user).seen)
    return [(user, float(scores[user])) for user in islice(listed, n)]
