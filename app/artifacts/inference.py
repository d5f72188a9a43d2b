"""Infers a dataset's rating scale and half-life from its rows, and joins them with its settings into a `Policy`."""

import math
from typing import NamedTuple

import numpy as np

from app.artifacts.changes import Changes
from app.engine.data.interactions import Histories
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.data.trends import turnover
from app.store.datasets import Dataset
from app.values import as_duration

# With fewer rows than this, each one may change the inferred scale or half-life. With more, only a snapshot does.
FEW_ROWS = 1000


class Inferred(NamedTuple):
    scale: Scale = Scale.inferred(np.zeros(0))
    half_life: float = math.inf


def may_move_scale(state: DatasetState, changes: Changes) -> bool:
    """Whether these changes touch the ratings of a dataset that has only a few."""
    return state.item_stats.ratings < FEW_ROWS and len(changes.new_rows.ratings) + len(changes.old_rows.ratings) > 0


def may_move_half_life(state: DatasetState, changes: Changes) -> bool:
    """Whether these changes touch the rows of a dataset that has only a few."""
    snapshot = changes.snapshot.rows if changes.snapshot else state.histories.snapshot
    return len(changes.positions) > 0 and len(snapshot) < FEW_ROWS and state.item_stats.size < FEW_ROWS


def infer(before: Inferred, state: DatasetState, changes: Changes, histories: Histories) -> Inferred:
    """The values for `histories`, which are those of `state` with `changes`. Each new value takes a pass over them."""
    scale, half_life = before
    is_rebuilt, has_few_rows = histories.snapshot is not state.histories.snapshot, may_move_half_life(state, changes)
    if is_rebuilt or may_move_scale(state, changes):
        scale = Scale.inferred(np.concatenate([part.ratings for part in histories.parts()]))
    if changes.snapshot and not has_few_rows and 10 * len(changes.new_rows) < len(histories.snapshot):
        half_life = changes.snapshot.half_life
    elif is_rebuilt or has_few_rows:
        half_life = turnover(histories.whole())
    return Inferred(scale, half_life)


def policy_of(dataset: Dataset, inferred: Inferred) -> Policy:
    settings = dataset.settings
    return Policy(
        settings.scale or inferred.scale,
        tuple(dataset.event_types),
        settings.event_types,
        settings.filter or "",
        None if settings.item_lifetime is None else as_duration(settings.item_lifetime),
        inferred.half_life,
        None if settings.public_attributes is None else tuple(settings.public_attributes),
    )
