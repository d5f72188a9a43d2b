"""The ways of reading a history: each gives every item in it a weight, and a blend learns how much to use each."""

import numpy as np

from app.engine.arrays import Floats
from app.engine.data.evidence import Evidence
from app.values import DAY

# `against` is the only form in which a disliked item has any weight, and there it is negative.
TIMELESS = ("against", "all", "mean", "strength", "favorites")
BY_STEPS = {"last-2": 1.5, "last-5": 5, "last-20": 20}
BY_TIME = {"this-visit": DAY / 48, "this-month": 30 * DAY}
NAMES = (*TIMELESS, *BY_STEPS, *BY_TIME, "recent-favorites")
HALF_LIVES = np.array([*BY_STEPS.values(), *BY_TIME.values()])


def forms(history: Evidence, dated: bool) -> Floats:
    """Forms × the items of one history, which is not empty."""
    strength, count = history.strength, len(history)
    table = np.empty((len(NAMES) if dated else len(TIMELESS), count), np.float32)
    liked, root = strength.clip(min=0), count**-0.5
    table[0], table[1], table[2], table[3], table[4] = (
        (strength - liked) * root,
        root,
        1 / count,
        liked * root,
        liked**2 * root,
    )
    if dated:
        table[5:8] = np.arange(count)[::-1]
        table[8:10] = float(history.time[-1]) - history.time
        table[5:10] = np.exp2(-table[5:10] / HALF_LIVES[:, None])
        table[5:10] /= np.sqrt(np.square(table[5:10]).sum(axis=1, keepdims=True))
        table[10] = table[7] * liked
    table[1:] *= strength > 0
    return table
