"""What a blend's routine retraining takes over from the last model, so that it costs less where little has changed."""

from typing import Any

import numpy as np

from app.engine.blend.tuning import stored_rows
from app.engine.fitting import FitContext
from app.engine.signals.base import TrainingData
from app.engine.signals.content import ContentMatch, ContentNeighbors
from app.engine.signals.factors import ImplicitFactors
from app.engine.signals.next_item import NextItemSignal

# Factors are trained further for this many times the share of the rows that is new, within these shares of a full fit.
ROUNDS_PER_NEW_ROW, LEAST_REFRESH, MOST_REFRESH = 5, 0.1, 0.5


def provenance(data: TrainingData) -> dict[str, Any]:
    """What the next retraining needs to know of this one's data."""
    removed = int(np.count_nonzero(data.state.user_index.erased)) + data.state.catalog.deleted
    return {"rows": stored_rows(data.state, data.context), "items": len(data.state.catalog), "removed": removed}


def carry_over(data: TrainingData, context: FitContext) -> None:
    """Sets `data.earlier`. Nothing is carried past the erasure of a user or the deletion of an item."""
    if context.previous is None or (then := context.previous.metadata.get("provenance")) is None:
        return
    now, signals, names = provenance(data), context.previous.part("signals"), []
    if now["removed"] != then["removed"] or now["items"] < then["items"]:
        return
    last, content = ContentMatch.last_vectors(context), ContentMatch.fit(data)
    is_alike = last and content and last.metadata["recipe"] == content.metadata["recipe"]
    if last and is_alike and np.array_equal(last.arrays["versions"], data.state.catalog.versions):
        names.append(ContentNeighbors.name)
    # A smaller dataset is quick to fit afresh, and its model then depends on its rows alone.
    if data.is_large:
        names += [ImplicitFactors.name, NextItemSignal.name]
        new_share = abs(now["rows"] - then["rows"]) / data.state.item_stats.rows.sum()
        data.refresh = float(np.clip(ROUNDS_PER_NEW_ROW * new_share, LEAST_REFRESH, MOST_REFRESH))
    data.earlier = {name: signals.part(name) for name in names if name in signals.metadata}
