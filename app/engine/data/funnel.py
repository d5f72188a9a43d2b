"""Whether a look at an item is a step towards taking it, as in a shop, or is all that there is, as with an article."""

import numpy as np

from app.engine.arrays import Floats, pair_codes, row_ids, totals
from app.engine.data.interactions import Interactions
from app.engine.data.policy import DECISIVE_WEIGHT, Policy
from app.event_types import is_about_buying, is_about_playing, is_reading
from app.values import LATEST, UNDATED

# Looks of a type leave their items in lists once this many of them, and this share, have led on.
FEWEST_CONVERSIONS, LEAST_RATE = 10, 0.005
# Playing a title is much commoner than buying a product, so one play counts as this share of a conversion.
PLAY_CREDIT = 0.125


def count_looks(rows: Interactions, policy: Policy) -> Floats:
    """Two rows, with a column for each type of event: the weak events, and the conversions that they led to.

    A look has led on if the user then bought or played the item. A like, a share or a comment is only a reaction to it.
    """
    counts, weights = np.zeros((2, len(policy.types))), policy.weights[rows.type]
    if not (is_look := (weights > 0) & (weights < DECISIVE_WEIGHT)).any():
        return counts
    counts[0] = totals(rows.type[is_look], None, len(policy.types))
    credits = np.array([1 if is_about_buying(name) else PLAY_CREDIT * is_about_playing(name) for name in policy.types])
    if not (credit := credits[rows.type] * (weights >= DECISIVE_WEIGHT) * (rows.value > 0)).any():
        return counts
    pair = np.unique(pair_codes(row_ids(rows.indptr), rows.item), return_inverse=True)[1]
    # For each user and item, the best conversion and the time of the last one. One with no time may have come last.
    best, until = np.zeros(len(rows)), np.full(len(rows), UNDATED)
    np.maximum.at(best, pair, credit)
    np.maximum.at(until, pair[credit > 0], np.where(rows.time == UNDATED, LATEST, rows.time)[credit > 0])
    counts[1] = totals(rows.type, best[pair] * (is_look & (rows.time <= until[pair])), len(policy.types))
    return counts


def leading_types(counts: Floats, policy: Policy) -> frozenset[str]:
    """The weak types of event that have been seen to lead on, from the sum of everyone's `count_looks`."""
    leads = np.flatnonzero(counts[1] >= np.maximum(LEAST_RATE * counts[0], FEWEST_CONVERSIONS))
    return frozenset(name for k in leads.tolist() if not is_reading(name := policy.types[k]))
