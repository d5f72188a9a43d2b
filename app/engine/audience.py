"""The users who are most likely to want an item."""

import numpy as np

from app.engine.arrays import Floats, padded, row_ids, top, totals
from app.engine.data.state import DatasetState

SIMILAR_ITEMS = 100


def likely_users(
    state: DatasetState, item: int, similarities: Floats, n: int, include_seen: bool
) -> list[tuple[int, float]]:
    """Σ evidence × similarity over the item's nearest others, divided by the root of the history's length.

    Without that division, whoever has touched the most items would head every list.
    """
    evidence, similarities = state.evidence, padded(similarities, len(state.catalog), np.nan)
    others = np.flatnonzero(similarities > 0)
    nearest, weights = top(similarities, others[others != item], SIMILAR_ITEMS), np.zeros(len(similarities))
    weights[nearest] = similarities[nearest]
    user = row_ids(evidence.indptr)
    scores = totals(user, evidence.strength * weights[evidence.item], evidence.users) / np.sqrt(
        np.diff(evidence.indptr).clip(min=1)
    )
    wanted = (scores > 0) & padded(state.user_index.named, len(scores))
    if not include_seen:
        # Asked one by one, since for some of them the item may be due again.
        for holder in user[(evidence.item == item) & wanted[user]].tolist():
            wanted[holder] = item not in state.query(holder).seen
    best = top(scores, np.flatnonzero(wanted), n)
    return list(zip(best.tolist(), scores[best].tolist(), strict=True))
