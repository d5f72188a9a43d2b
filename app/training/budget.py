"""Refuses a model that would not fit in memory, before it starts."""

import math

from app.engine.data.state import DatasetState
from app.engine.fitting import Params, Size
from app.engine.runtime.memory import total_memory
from app.errors import Conflict
from app.settings import Settings

# The libraries and the compiler; and for each row its history, its evidence, and a copy without held-out rows.
PROCESS_BYTES, ROW_BYTES, RECORD_BYTES = 300e6, 70, 500
SHARE_OF_MACHINE = 0.8


class TooLargeToTrain(Conflict):
    """The model would not fit in memory. Unlike with `CannotTrain`, its last files go on serving."""


def estimate(params: Params, state: DatasetState) -> float:
    size = Size(
        len(state.user_index),
        len(state.catalog),
        int(state.item_stats.rows.sum()),
        math.isfinite(state.policy.half_life),
    )
    return PROCESS_BYTES + ROW_BYTES * size.rows + RECORD_BYTES * (size.users + size.items) + params.working_bytes(size)


def require_memory(params: Params, state: DatasetState, settings: Settings) -> None:
    needed, limit = estimate(params, state), settings.training_memory or SHARE_OF_MACHINE * total_memory()
    if needed > limit:
        raise TooLargeToTrain(
            f"Training would take about {needed / 1e9:,.2f} GB of memory, and the limit is {limit / 1e9:,.2f} GB. "
            "Choose smaller parameters, or add memory or raise LIKEWISE_TRAINING_MEMORY."
        )
