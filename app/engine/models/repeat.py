"""Buy it again: the items that a user has had, by how likely each is to be in their next order."""

from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, looked_up, totals
from app.engine.data.policy import RATING_TYPE
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params, require_history
from app.engine.models.base import ExhaustiveModel
from app.engine.reasons import Explanation, Terms

# An item's repeat rate is taken with this many imagined users who repeat as everyone does.
DAMPING = 20


class RepeatParams(Params):
    half_life_orders: Annotated[float, Field(ge=0.1, le=1e6)] = 6
    """An order counts half as much for each such number of later ones. An event with no order is one by itself."""
    item_exponent: Annotated[float, Field(ge=0, le=4)] = 0.5
    """How much it matters that other users repeat the item. With 0, only the user's own orders count."""


class Repeat(ExhaustiveModel):
    """score(i) = the decayed share of the user's orders that held i, times (i's repeat rate / everyone's)^exponent."""

    algorithm = "repeat"
    Parameters = RepeatParams
    params: RepeatParams
    lists_seen_items = True

    @classmethod
    def fit(cls, params: RepeatParams, state: DatasetState, context: FitContext) -> Fitted:
        require_history(state)
        users, repeats = state.item_stats.user_counts, np.zeros(len(state.catalog))
        for rows in state.histories.parts():
            repeats += totals(rows.item, rows.speak_for_items(state.policy), len(repeats))
        repeats = (repeats - users).clip(min=0)
        usual = (repeats.sum() + 1) / users.sum()
        return Fitted({"factors": ((repeats / usual + DAMPING) / (users + DAMPING)) ** params.item_exponent})

    def is_quick(self, state: DatasetState) -> bool:
        return True

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        events, evidence = query.events.where(query.events.speak_for_items(query.policy)), query.evidence
        if not len(liked := evidence.item[evidence.strength > 0]) or not len(events):
            return None
        begins = np.append(True, (events.order[1:] == 0) | (events.order[1:] != events.order[:-1]))
        decay = np.exp2((np.cumsum(begins) - begins.sum()) / self.params.half_life_orders)
        # A look counts for less than a purchase, and a rating as one.
        weights = np.where(events.type == RATING_TYPE, 1, query.policy.weights[events.type].clip(max=1))
        shares = totals(events.item, decay * weights, len(state.catalog)) / (decay[begins].sum() + 1)
        scores = np.full(len(shares), np.nan)
        scores[liked] = shares[liked] * looked_up(self.fitted.arrays["factors"], liked, 1)
        return scores

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        scores = self.score_all(query, state)
        assert scores is not None
        return [[Terms("item", [item], scores[[item]])] for item in items.tolist()]
