"""The users who are most likely to want an item."""

import numpy as np

from app.engine.arrays import Floats, owners, padded, top, totals
from app.engine.data.world import World

SIMILAR_ITEMS = 100


def likely_users(world: World, item: int, similarities: Floats, n: int, include_seen: bool) -> list[tuple[int, float]]:
    """Σ evidence × similarity over the item's nearest others, divided by the root of the history's length.

    Without that division, whoever has touched the most items would head every list.
    """
    evidence, similarities = world.evidence, padded(similarities, len(world.catalog), np.nan)
    others = np.flatnonzero(similarities > 0)
    nearest, weights = top(similarities, others[others != item], SIMILAR_ITEMS), np.zeros(len(similarities))
    weights[nearest] = similarities[nearest]
    user = owners(evidence.indptr)
    scores = totals(user, evidence.strength * weights[evidence.item], evidence.users) / np.sqrt(
        np.diff(evidence.indptr).clip(min=1)
    )
    wanted = (scores > 0) & padded(world.roster.named, len(scores))
    if not include_seen:
        # Asked one by one, since for some of them the item may be due again.
        for holder in user[(evidence.item == item) & wanted[user]].tolist():
            wanted[holder] = item not in world.subject(holder).seen
    best = top(scores, np.flatnonzero(wanted), n)
    return list(zip(best.tolist(), scores[best].tolist(), strict=True))
