"""A chance for items that came too late to have gathered a history."""

import numpy as np

from app.engine.arrays import Floats, Mask

# The k-th best match for a profile, if it is a newcomer, takes place FIRST_PLACE + k × SPACING, counting from 0.
FIRST_PLACE, SPACING = 1, 3


def lifts(scores: Floats, matches: Floats, is_newcomer: Mask) -> Floats:
    """What to add to the candidates' scores, given how well their attributes match the history."""
    added, ladder = np.zeros_like(scores), np.sort(scores)[::-1]
    # Among equal matches, a newcomer comes first.
    by_match = np.lexsort((~is_newcomer, -matches))
    for rank in np.flatnonzero(is_newcomer[by_match] & (matches[by_match] > 0)).tolist():
        if (place := FIRST_PLACE + SPACING * rank) < len(ladder):
            candidate = by_match[rank]
            # Between the score at its place and the one above, by how well it matches.
            raised = ladder[place] + (ladder[place - 1] - ladder[place]) * matches[candidate] / 2
            added[candidate] = max(raised - scores[candidate], 0)
    return added
