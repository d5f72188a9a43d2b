"""Questions with known answers that imitate real use, made from a dataset's own past.

The signals are fitted to the rows before a cut in time. The time after it is then replayed: at some of their visits,
users ask with all that they have done so far, the trends are those of that moment, and what they went on to want is
the answer, repeats included. Orders are kept whole. Where that gives too few users, or rows have no times, other users
have their last rows held out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, rank_in_group, row_ids
from app.engine.data.interactions import Interactions, is_dated
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.evaluation.splits import Split, least_wanted
from app.values import UNDATED, now

# The share of the rows that comes after the cut. A large dataset needs less.
LATE_SHARE, LEAST_LATE_SHARE, ENOUGH_LATE_ROWS = 0.12, 0.02, 120_000
# The share of a user's visits that is held out otherwise.
LAST_SHARE = 0.2
ENOUGH_USERS, MOST_HELD_USERS = 1000, 6000
MOST_QUESTIONS, MOST_BY_ONE_USER = 20_000, 16
REPLAY_STEPS = 12
# One question in so many comes with a cart, of up to so many items.
CART_EVERY, LARGEST_CART = 6, 3
# A later visit counts half as much in the answer once it is this share of the history's visits away.
HORIZON_SHARE, SHORTEST_HORIZON = 0.2, 0.5


class Question(NamedTuple):
    query: Query
    # The dataset at the time, and the items that it could have listed then.
    state: DatasetState
    eligible: Mask
    # The items that the user went on to want, and how much each counts, up to 1.
    wanted: Ints
    gains: Floats
    # Less than 1 if the user asks several questions, since those tell much the same.
    weight: float


@dataclass
class Validation:
    split: Split
    # Each history with its held-out rows last, and for each row the number of its visit.
    rows: Interactions
    visits: Ints
    # For each question, the first row of its answer.
    points: Ints
    # The rows from this time on are replayed.
    cut: int | None

    @classmethod
    def of(cls, state: DatasetState) -> "Validation":
        random, rows = np.random.default_rng(0), state.histories.whole()
        user, dated = row_ids(rows.indptr), is_dated(rows.time)
        # The order of a file says nothing: it is often sorted by item. Undated rows come first in each history.
        if len(undated := np.flatnonzero(rows.time == UNDATED)):
            order = np.arange(len(rows))
            order[undated] = undated[np.lexsort((random.random(len(undated)), rows.order[undated], user[undated]))]
            rows = Interactions(rows.indptr, **rows.columns(order))
        is_first = np.diff(user, prepend=-1) != 0
        begins = is_first | (rows.order == 0) | (rows.order != np.roll(rows.order, 1))
        if np.count_nonzero(np.bincount(user[begins]) > 1) < ENOUGH_USERS // 10:
            # Nearly every history is one order, so lists are for carts.
            begins[:] = True
        visits = np.cumsum(begins) - 1

        cut = _cut(rows.time) if dated else None
        held = np.zeros(len(rows), bool) if cut is None else rows.time[np.flatnonzero(begins)][visits] >= cut
        is_late = np.bincount(user[held], minlength=rows.users) > 0
        if len(np.unique(user[held & begins & ~is_first])) < ENOUGH_USERS:
            counts = np.bincount(user[begins], minlength=rows.users)
            chosen = random.permutation(np.flatnonzero(~is_late & (counts > 1)))[:MOST_HELD_USERS]
            kept = counts.copy()
            kept[chosen] -= np.maximum(counts[chosen] * LAST_SHARE, 1).astype(int)
            held |= visits - visits[rows.indptr[user]] >= kept[user]
        is_first_held = held & ~np.roll(held, 1)
        points = np.flatnonzero(held & begins & ~is_first & (dated | is_first_held))
        # Each user's first visit after the cut, and a random few of the later ones.
        points = points[np.lexsort((random.random(len(points)), ~is_first_held[points], user[points]))]
        turn = rank_in_group(user[points])
        points = points[np.lexsort((random.random(len(points)), turn))][: np.count_nonzero(turn < MOST_BY_ONE_USER)]
        return cls(Split.of(state, rows, held), rows, visits, points[:MOST_QUESTIONS], cut)

    def users_of(self, count: int | None = None) -> Ints:
        """The users who ask at the first so many points."""
        return np.unique(self._users_at(self.points[:count]))

    def _users_at(self, rows: Ints) -> Ints:
        return self.rows.indptr.searchsorted(rows, "right") - 1

    def questions(self, count: int | None = None) -> Iterator[Question]:
        """Those of the first so many points, in order of time. Trends that are to be live must have been asked for."""
        rows, policy, points = self.rows, self.split.known.policy, self.points[:count]
        users = self._users_at(points)
        asked = np.bincount(users)
        strength = rows.strengths(policy)
        gain = np.where(strength >= least_wanted(strength), np.minimum(2 * strength, 1), 0)
        for state, chosen in self._replay(rows.time[points]):
            has_rows = state.item_stats.rows > 0
            for point, user in zip(points[chosen].tolist(), users[chosen].tolist(), strict=True):
                start, stop = rows.indptr[user : user + 2].tolist()
                moment = rows.time.item(point)
                point, posted, gains = self._answer(start, point, gain[point:stop])
                if not len(later := np.flatnonzero(gains > gains.max() / 20)):
                    continue
                wanted, first = np.unique(rows.item[point:stop][later], return_index=True)
                moment = now() if moment == UNDATED else moment
                # The catalog is today's. An item was in it then only if it had a row, or is known to have been.
                eligible = state.available_products(moment) & (has_rows | (state.catalog.published <= moment))
                events = Interactions(np.array([0, point - start]), **rows.columns(slice(start, point)))
                query = Query(events, policy, moment, user, posted=posted)
                yield Question(query, state, eligible, wanted, gains[later][first] / gains.max(), asked[user] ** -0.5)

    def _answer(self, start: int, point: int, gains: Floats) -> tuple[int, int, Floats]:
        """The answer's first row, how many rows before it are posted, and the gain of each row from there on.

        `start` is the user's first row, and `gains` are those of the rows from `point` on. Some questions are asked in
        the middle of a visit, with a cart. Only what comes at once is wanted then.
        """
        ahead = self.visits[point : point + len(gains)] - self.visits[point]
        if point % CART_EVERY == 0:
            if (size := int(np.count_nonzero(ahead == 0))) > 1:
                posted = min(1 + point // CART_EVERY % LARGEST_CART, size - 1)
                return point + posted, posted, (gains * (ahead == 0))[posted:]
            if self.rows.time.item(point) != UNDATED:
                return point, 1, gains * (ahead == 0)
        if self.rows.time.item(point) == UNDATED:
            return point, 0, gains
        horizon = max(HORIZON_SHARE * (self.visits[point] - self.visits[start]), SHORTEST_HORIZON)
        return point, 0, gains * np.exp2(-ahead.clip(max=9 * horizon) / horizon)

    def _replay(self, times: Ints) -> Iterator[tuple[DatasetState, Ints]]:
        """The dataset at a few moments, each with the places of the times that fall between it and the next."""
        state, rows = self.split.known, self.rows
        if self.cut is None:
            yield state, np.arange(len(times))
            return
        late = rows.time[rows.time >= self.cut]
        bounds = np.unique(np.quantile(late, np.arange(REPLAY_STEPS) / REPLAY_STEPS, method="lower"))
        steps = (bounds.searchsorted(times, "right") - 1).clip(min=0)
        for step, start in enumerate(bounds.tolist()):
            if step:
                before = bounds[step - 1]
                in_step = np.flatnonzero((before <= rows.time) & (rows.time < start))
                active = rows.of_users(np.unique(self._users_at(in_step)))
                old, new = (active.where(active.time < moment) for moment in (before, start))
                stats = state.item_stats.updated(old, new, state.policy, len(state.catalog))
                state = replace(state, item_stats=stats, recent={})
            yield state, np.flatnonzero(steps == step)


def _cut(times: Ints) -> int | None:
    """None if no time parts a modest share of the rows from the others."""
    dated = times[times != UNDATED]
    share = float(np.clip(ENOUGH_LATE_ROWS / len(dated), LEAST_LATE_SHARE, LATE_SHARE))
    cut = int(np.quantile(dated, 1 - share, method="lower"))
    if np.mean(dated >= cut) > 3 * LATE_SHARE:
        cut += 1
    return cut if (dated >= cut).any() else None
