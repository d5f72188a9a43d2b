"""Keeps the hits that nearly everyone has from filling the list for a short history.

After one purchase, the likeliest next item is often the bestseller, whatever was bought. A person expects what goes
with their item, though. So a hit is ranked by its lift: how much likelier this history makes it than it is for anyone.
"""

import math

import numpy as np

from app.engine.arrays import Floats

# An item is a hit once this share of all users have it, and this many.
HIT_SHARE, HIT_USERS = 0.1, 20
# The discount is whole up to the first of these lengths of history, and is gone at the second.
SHORT, LONG = 2, 8
# With 1, a hit would be ranked by exactly its lift. It is a little more, so that one with no lift comes after the rest.
STRENGTH = 1.25


def hit_discounts(users: Floats, everyone: int, length: int) -> Floats:
    """What to take from scores that are log odds, for items with so many users, given the history's length."""
    share = min(max(math.log(LONG / length, LONG / SHORT), 0), 1)
    return np.asarray(
        STRENGTH * share * np.log(np.maximum(users / max(HIT_SHARE * everyone, HIT_USERS), 1)), np.float32
    )
