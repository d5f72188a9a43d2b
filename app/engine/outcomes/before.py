"""What users did before they joined an experiment. No variant can have changed it, so it can narrow the intervals."""

import numpy as np

from app.engine.arrays import Floats, Ints, row_ids, totals
from app.engine.data.state import DatasetState
from app.engine.outcomes.kinds import Kinds
from app.values import DAY, SECOND

LATELY = 28 * DAY


def behaviour_before(state: DatasetState, kinds: Kinds, users: Ints, times: Ints) -> Floats:
    """Users × 4: each one's clicks and purchases before their time, lately and ever. A user of −1 has none."""
    size, known = max(len(state.user_index), 1), users >= 0
    joined, counts, first = np.full(size, np.iinfo(np.int64).min), np.zeros((size, 4)), 0
    joined[users[known]] = times[known]
    for rows in state.histories.stored.parts() if known.any() else ():
        user, own = row_ids(rows.indptr), slice(first, first + rows.users)
        # A time may be given only to the day or the minute, and so be from after the user joined.
        before = rows.time + np.where(rows.time % DAY == 0, DAY, 60 * SECOND) <= (limit := joined[own][user])
        lately = before & (rows.time.astype(float) >= limit.astype(float) - LATELY)
        for k, types in enumerate((kinds.clicks, kinds.purchases)):
            is_kind = np.isin(rows.type, list(types))
            counts[own, 2 * k], counts[own, 2 * k + 1] = (
                totals(user, is_kind & m, rows.users) for m in (lately, before)
            )
        first += rows.users
    return np.asarray(counts[users] * known[:, None])
