"""A large snapshot's sums by item, which would take a pass over every row at each start.

The trainer keeps them within the snapshot's folder, so they go when it does. They are only a cache: a process that
finds none, or none that reads rows as its policy does, adds up the rows.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from app.artifacts.changes import Changes
from app.artifacts.files import MANIFEST, Damaged, Files
from app.engine.data.clock import Clock
from app.engine.data.item_stats import ItemStats, TrendKey
from app.engine.data.policy import Policy
from app.engine.data.state import DatasetState
from app.engine.data.trends import Trend

SUMS = "sums"


def _reading(policy: Policy, types: int) -> list[Any]:
    """All that the sums depend on, for rows of the first so many types."""
    return [float(policy.scale.low), float(policy.scale.high), [*policy.types[:types]], policy.weights[:types].tolist()]


def _kept(files: Files, snapshot: str) -> tuple[Files, list[str]]:
    within = Files(files.root / snapshot)
    return within, [f"{SUMS}/{path.parent.name}" for path in within.root.glob(f"{SUMS}/*/{MANIFEST}")]


def save(files: Files, snapshot: str, state: DatasetState, keys: Collection[TrendKey]) -> None:
    """`state` has exactly the rows of this snapshot. `keys` are those of the trends that lists will read."""
    state.keep_trends(keys)
    stats, (within, older) = state.item_stats, _kept(files, snapshot)
    arrays = {name: value for name, value in vars(stats).items() if isinstance(value, np.ndarray)}
    trends = []
    for k, (half_life, own_time) in enumerate(keys):
        arrays[f"trend.{k}"], newest = stats.trends[half_life, own_time].saved(len(stats.rows))
        # As text, since a half-life may be infinite.
        trends.append([str(half_life), own_time, newest])
    metadata = {
        "reading": _reading(state.policy, len(state.policy.types)),
        "counts": {"size": stats.size, "ratings": stats.ratings},
        "trends": trends,
    }
    within.write(SUMS, SUMS, arrays | {"clock.days": stats.clock.days}, metadata)
    for name in older:
        within.remove(name)


def _load(files: Files, snapshot: str, policy: Policy) -> ItemStats | None:
    within, names = _kept(files, snapshot)
    for name in names:
        with suppress(Damaged):
            arrays, metadata = within.read(name)
            if metadata["reading"] != _reading(policy, arrays["looks"].shape[1]):
                continue
            trends = {
                (float(half_life), own_time): Trend.restored(float(half_life), arrays[f"trend.{k}"], newest)
                for k, (half_life, own_time, newest) in enumerate(metadata["trends"])
            }
            sums: dict[str, Any] = {key: array.copy() for key, array in arrays.items() if "." not in key}
            return ItemStats(**sums, **metadata["counts"], clock=Clock(arrays["clock.days"].copy()), trends=trends)
    return None


def restored(files: Files, changes: Changes, policy: Policy, items: int) -> ItemStats | None:
    """The sums of the snapshot that `changes` begin with, and of the rows since. None if they have to be added up."""
    snapshot, name = changes.snapshot, changes.dataset.snapshot
    if not (snapshot and snapshot.version and name) or changes.dataset.settings.product_attribute is not None:
        return None
    if (stats := _load(files, name, policy)) is None or len(stats.rows) > items:
        return None
    known = changes.positions[changes.positions < snapshot.rows.users]
    before = snapshot.rows.of_users(known)
    return stats.updated(before, changes.new_rows, policy, items, in_place=True)
