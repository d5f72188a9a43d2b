"""Ratings and events as they are stored, grouped by user."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Floats, Ints, Mask, entries, kept_offsets, offsets, padded, row_ids, runs
from app.engine.data.persistent import LayeredMap
from app.engine.data.policy import DECISIVE_WEIGHT, RATING_TYPE, Policy
from app.values import UNDATED

ROWS_AT_ONCE = 250_000
COLUMNS = {"item": np.int32, "type": np.int16, "value": np.float64, "time": np.int64, "order": np.int64}


@lru_cache(maxsize=1024)
def order_code(order: str) -> int:
    """A hash that is long and strong enough for no two of a user's orders to share it. No order has 0."""
    return int.from_bytes(blake2b(order.encode(), digest_size=8).digest(), signed=True) or 1 if order else 0


def is_dated(times: Ints) -> bool:
    """Whether most of these rows have a time."""
    return 2 * int(np.count_nonzero(times != UNDATED)) > len(times)


@dataclass
class Interactions:
    """User u's rows are `indptr[u]:indptr[u + 1]`, oldest first. Undated rows come before dated ones."""

    indptr: Ints
    item: Ints
    type: Ints
    value: Floats
    time: Ints
    # Tells one user's orders apart. 0 is no order.
    order: Ints

    @classmethod
    def of(cls, user: Ints, users: int, columns: Mapping[str, Any], arrival: Ints | None = None) -> Self:
        """From rows in any order. Rows of one time keep their order of arrival."""
        order = np.lexsort((columns["time"], user) if arrival is None else (arrival, columns["time"], user))
        ordered = {name: np.asarray(columns[name], dtype)[order] for name, dtype in COLUMNS.items()}
        return cls(offsets(np.bincount(user, minlength=users)), **ordered)

    @classmethod
    def empty(cls, users: int = 0) -> Self:
        return cls(np.zeros(users + 1, np.int64), **{name: np.zeros(0, dtype) for name, dtype in COLUMNS.items()})

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        """The users of each part, one after another."""
        if len(parts) == 1:
            return parts[0]
        parts = [cls.empty(), *parts]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in COLUMNS}
        bounds = [part.indptr for part in parts]
        # The step from one part's last offset to the next part's first is no history.
        joints = np.cumsum(list(map(len, bounds)))[:-1] - 1
        return cls(offsets(np.delete(np.diff(np.concatenate(bounds)), joints)), **columns)

    def __len__(self) -> int:
        return len(self.item)

    @property
    def users(self) -> int:
        return len(self.indptr) - 1

    @property
    def ratings(self) -> Floats:
        return np.asarray(self.value[self.type == RATING_TYPE])

    def strengths(self, policy: Policy) -> Floats:
        """The evidence of each row by itself."""
        of_events = policy.weights[self.type] * (self.value > 0)
        return np.where(self.type == RATING_TYPE, policy.scale.strength(self.value), of_events)

    def speak_for_items(self, policy: Policy) -> Mask:
        """Which rows show that the user took to the item or had it: ratings, and events with a positive weight."""
        return np.asarray((self.type == RATING_TYPE) | (policy.weights[self.type] > 0) & (self.value > 0))

    def are_taken(self, policy: Policy) -> Mask:
        """Which rows show that the user had the item: ratings and strong events, or looks where nothing is stronger."""
        is_strong = policy.weights[self.type] >= min(DECISIVE_WEIGHT, policy.weights.max())
        return np.asarray((self.type == RATING_TYPE) | is_strong & self.speak_for_items(policy))

    def columns(self, rows: Any = slice(None)) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name)[rows] for name in COLUMNS}

    def copy(self) -> "Interactions":
        return Interactions(**{name: array.copy() for name, array in vars(self).items()})

    def of_user(self, user: int) -> "Interactions":
        if user >= self.users:
            return NO_HISTORY
        return self.between(user, user + 1)

    def between(self, first: int, stop: int) -> "Interactions":
        indptr = self.indptr[first : stop + 1]
        rows = slice(start := indptr.item(0), indptr.item(-1))
        return Interactions(
            indptr - start, self.item[rows], self.type[rows], self.value[rows], self.time[rows], self.order[rows]
        )

    def parts(self) -> Iterator["Interactions"]:
        """Runs of users, so that a pass over every row takes little memory."""
        return (self.between(first, stop) for first, stop in runs(self.indptr, ROWS_AT_ONCE))

    def of_users(self, users: Ints) -> "Interactions":
        positions, places = entries(self.indptr, users)
        return Interactions(offsets(np.bincount(places, minlength=len(users))), **self.columns(positions))

    def where(self, kept: Mask) -> "Interactions":
        return Interactions(kept_offsets(self.indptr, kept), **self.columns(kept))

    def with_newer(self, newer: "Interactions") -> "Interactions":
        """With later rows of the same users, each in place of any row that has its key."""
        user, newer_user = row_ids(self.indptr), row_ids(newer.indptr)
        keys, kept = set(newer._keys(newer_user, slice(None))), np.ones(len(self), bool)
        suspects = np.isin(self.item, newer.item).nonzero()[0]
        kept[suspects] = [key not in keys for key in self._keys(user, suspects)]
        columns = {name: np.concatenate([old, getattr(newer, name)]) for name, old in self.columns(kept).items()}
        return Interactions.of(np.concatenate([user[kept], newer_user]), self.users, columns)

    def _keys(self, user: Ints, rows: Any) -> Iterator[tuple[int, ...]]:
        """As in the database: an event with no order is told from its like by its time."""
        type_, order = self.type[rows], self.order[rows]
        time_key = self.time[rows] * ((type_ != RATING_TYPE) & (order == 0))
        return zip(*(column.tolist() for column in (user[rows], self.item[rows], type_, order, time_key)), strict=True)

    def replacing(self, users: Ints, histories: "Interactions") -> "Interactions":
        """With the history of `users[k]` replaced by the k-th of `histories`."""
        if not len(users):
            return self
        if not len(self) and len(users) == users.max() + 1 >= self.users and (np.diff(users) > 0).all():
            return histories
        lengths = padded(np.diff(self.indptr), max(self.users, int(users.max()) + 1))
        stays = np.ones(len(lengths), bool)
        stays[users] = False
        kept = np.repeat(stays, lengths)
        lengths[users] = np.diff(histories.indptr)
        indptr, is_old = offsets(lengths), np.repeat(stays, lengths)
        places, columns = entries(indptr, users)[0], {}
        # One column at a time, so that the rows are never held three times over.
        for name, dtype in COLUMNS.items():
            columns[name] = column = np.empty(indptr[-1], dtype)
            column[is_old], column[places] = getattr(self, name)[kept], getattr(histories, name)
        return Interactions(indptr, **columns)


NO_HISTORY = Interactions.empty(1)


@dataclass(frozen=True)
class Histories:
    """Everyone's current history: a snapshot, and the users who have changed since."""

    snapshot: Interactions
    changed: LayeredMap[int, Interactions] = field(default_factory=LayeredMap)
    # What rows pass through as they are read, where items are variants of products.
    view: Callable[[Interactions], Interactions] | None = None

    @property
    def stored(self) -> "Histories":
        """With the rows as they are stored."""
        return Histories(self.snapshot, self.changed) if self.view else self

    def of_user(self, user: int) -> Interactions:
        if (history := self.changed.get(user)) is None:
            history = self.snapshot.of_user(user)
        return self.view(history) if self.view else history

    def updated(self, histories: Mapping[int, Interactions]) -> "Histories":
        return Histories(self.snapshot, self.changed.updated(dict(histories)), self.view)

    def parts(self) -> Iterator[Interactions]:
        """Runs of users, from the first to the last, so that a pass over every row takes little memory."""
        changed, first = sorted(self.changed), 0
        newer = Interactions.empty(max(changed[-1] + 1 - self.snapshot.users, 0) if changed else 0)
        for part in chain(self.snapshot.parts(), [newer] if newer.users else []):
            pieces, start = [], 0
            for user in changed[bisect_left(changed, first) : bisect_left(changed, first + part.users)]:
                pieces += [part.between(start, user - first), self.changed[user]]
                start = user - first + 1
            rows = Interactions.stacked([*pieces, part.between(start, part.users)])
            yield self.view(rows) if self.view else rows
            first += part.users

    def whole(self) -> Interactions:
        return Interactions.stacked(list(self.parts())) if self.changed or self.view else self.snapshot
