"""Refuses a model that would not fit in memory, before it starts."""

import math

import numpy as np

from app.engine.content.features import words
from app.engine.data.catalog import Item, Users
from app.engine.data.persistent import PagedList
from app.engine.data.state import DatasetState
from app.engine.fitting import ROW_BYTES, Params, Size
from app.engine.runtime.memory import total_memory
from app.errors import Conflict
from app.settings import Settings

# The libraries and the compiler; a user, and an item; and each word, tag or number of the items' attributes.
PROCESS_BYTES, USER_BYTES, ITEM_BYTES, TERM_BYTES = 300e6, 60, 700, 20
SAMPLED_RECORDS = 500
SHARE_OF_MACHINE = 0.8


class TooLargeToTrain(Conflict):
    """The model would not fit in memory. Unlike with `CannotTrain`, its last files go on serving."""


def _terms(records: PagedList[Item] | Users) -> float:
    """About how many words, tags and other values the attributes hold, from a sample."""
    if not (size := len(records)):
        return 0
    sample = np.random.default_rng(0).choice(size, min(size, SAMPLED_RECORDS), replace=False).tolist()
    values = (value for position in sample for value in records[position].attributes.values())
    return sum(map(_terms_in, values)) * size / len(sample)


def _terms_in(value: object) -> int:
    return max(len(words(value)), 1) if isinstance(value, str) else len(value) if isinstance(value, list) else 1


def estimate(params: Params, state: DatasetState) -> float:
    size = Size(
        len(state.user_index),
        len(state.catalog),
        int(state.item_stats.rows.sum()),
        math.isfinite(state.policy.half_life),
        _terms(state.catalog.items),
        _terms(state.user_index.users),
    )
    return estimate_for(params, size)


def estimate_for(params: Params, size: Size) -> float:
    dataset = ROW_BYTES * size.rows + USER_BYTES * size.users + ITEM_BYTES * size.items + TERM_BYTES * size.item_terms
    return PROCESS_BYTES + dataset + params.history_bytes(size) + params.working_bytes(size)


def memory_limit(settings: Settings) -> float:
    return settings.training_memory or SHARE_OF_MACHINE * total_memory()


def require_memory(params: Params, state: DatasetState, settings: Settings) -> None:
    needed, limit = estimate(params, state), memory_limit(settings)
    if needed > limit:
        raise TooLargeToTrain(
            f"Training would take about {needed / 1e9:,.2f} GB of memory, and the limit is {limit / 1e9:,.2f} GB. "
            "Choose smaller parameters, or add memory or raise LIKEWISE_TRAINING_MEMORY."
        )
