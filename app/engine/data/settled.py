"""What takes a pass over everyone's rows, kept across writes. Whoever reads it corrects it for the users since."""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from app.engine.arrays import NO_INDICES, Ints
from app.engine.data.interactions import Histories, Interactions
from app.engine.data.persistent import LayeredMap
from app.engine.data.policy import Policy
from app.engine.data.state import DatasetState
from app.engine.runtime.cache import DERIVED

T = TypeVar("T")
# A value is made anew once more users than this have changed, or more than the square root of the number of rows.
# That balances the passes against the corrections.
FEW_USERS = 50


class Settled(NamedTuple, Generic[T]):
    value: T
    # The histories that it was made from, and the users whose histories differ now, in order.
    histories: Histories
    changed: Ints


class _Kept(NamedTuple):
    value: Any
    snapshot: "weakref.ref[Interactions]"
    changed: LayeredMap[int, Interactions]
    policy: Policy
    leads: Ints | None
    stamp: int

    def suits(self, state: DatasetState) -> bool:
        """Whether the rows that have not changed mean what they did."""
        if self.snapshot() is not state.histories.snapshot or not state.policy.reads_rows_as(self.policy):
            return False
        if state.products is None or self.leads is None:
            return state.products is None and self.leads is None
        return state.products.leads is self.leads or np.array_equal(state.products.leads[: len(self.leads)], self.leads)


def settled(
    state: DatasetState,
    key: Hashable,
    build: Callable[[], T],
    size: Callable[[T], int],
    owner: object = None,
    stamp: int = 0,
) -> Settled[T]:
    """`build` makes the value from this state, if none is kept that is near enough and has this `stamp`.

    The value goes when its `owner` does, which by default is the snapshot.
    """
    histories = state.histories
    owner = histories.snapshot if owner is None else owner
    kept: _Kept | None = DERIVED.peek(owner, key)
    if kept and kept.stamp == stamp and kept.suits(state):
        changed = histories.changed.differences(kept.changed)
        if len(changed) <= max(FEW_USERS, state.item_stats.size**0.5):
            then = Histories(histories.snapshot, kept.changed, histories.view)
            return Settled(kept.value, then, np.sort(np.array(changed, np.int32)))
    leads = state.products.leads if state.products else None
    kept = _Kept(build(), weakref.ref(histories.snapshot), histories.changed, state.policy, leads, stamp)
    DERIVED.put(owner, key, kept, size(kept.value))
    return Settled(kept.value, histories, NO_INDICES)


def rows_of(histories: Histories, users: Ints) -> Interactions:
    return Interactions.stacked([histories.of_user(user) for user in users.tolist()])


def corrected(values: Any, size: int, users: Ints, fresh: Any, fill: float = 0) -> Any:
    """A settled array with an entry for each user, at this size and with the changed users' entries replaced."""
    result = np.full((max(size, len(values), int(users.max(initial=-1)) + 1), *values.shape[1:]), fill, values.dtype)
    result[: len(values)] = values
    result[users] = fresh
    return result[:size]
