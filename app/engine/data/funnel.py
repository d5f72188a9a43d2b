"""Whether a look at an item is a step towards taking it, as in a shop, or is all that there is, as with an article."""

import numpy as np

from app.engine.arrays import Floats, row_ids, totals
from app.engine.data.evidence import DECISIVE_WEIGHT
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy
from app.event_types import is_about_buying, is_reading
from app.values import SECOND, UNDATED

# A like or a share that comes sooner than this after a look is a reaction to the item, and no return to it.
LATER_VISIT = 1800 * SECOND
# Looks of a type leave their items in lists once this many of them, and this share, have led on.
FEWEST_CONVERSIONS, LEAST_RATE = 10, 0.005


def count_looks(rows: Interactions, policy: Policy) -> Floats:
    """Two rows, with a column for each type of event: the weak events, and those of them that led on.

    A look has led on if the user then bought the item, or came back to it for any other strong event.
    """
    counts, weights = np.zeros((2, len(policy.types))), policy.weights[rows.type]
    if not (is_look := (weights > 0) & (weights < DECISIVE_WEIGHT)).any():
        return counts
    counts[0] = totals(rows.type[is_look], None, len(policy.types))
    if not (is_strong := (weights >= DECISIVE_WEIGHT) & (rows.value > 0)).any():
        return counts
    pair = np.unique(row_ids(rows.indptr).astype(np.int64) << 32 | rows.item, return_inverse=True)[1]
    waits = np.array([0 if is_about_buying(name) else LATER_VISIT for name in policy.types])[rows.type]
    # For each user and item, the latest moment of a look that has led on.
    until = np.full(len(rows), -np.inf)
    np.maximum.at(
        until,
        pair[is_strong],
        np.where(rows.time == UNDATED, np.where(waits, -np.inf, np.inf), rows.time - waits)[is_strong],
    )
    counts[1] = totals(rows.type[is_look & (rows.time <= until[pair])], None, len(policy.types))
    return counts


def leading_types(counts: Floats, policy: Policy) -> frozenset[str]:
    """The weak types of event that have been seen to lead on, from the sum of everyone's `count_looks`."""
    leads = np.flatnonzero(counts[1] >= np.maximum(LEAST_RATE * counts[0], FEWEST_CONVERSIONS))
    return frozenset(name for k in leads.tolist() if not is_reading(name := policy.types[k]))
