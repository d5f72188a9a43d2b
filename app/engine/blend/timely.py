"""Scores for a catalog that turns over within days, where most items are newer than any model."""

import numpy as np

from app.engine.arrays import Floats, Ints, padded
from app.engine.blend.mixture import Mixture
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.content import Content
from app.engine.reasons import Explanation, single

TASTE, TREND, HISTORY = 3.0, 0.5, 0.2


class Timely:
    """score = 3 × the content match + ½ ln(1 + the live trend) + a fifth of the signals' evidence."""

    def __init__(self, content: Content, mixture: Mixture) -> None:
        self._content, self._mixture = content, mixture

    def _standing(self, state: DatasetState) -> Floats:
        """An item that has only just appeared is credited with the trend of a typical one, until it has its own."""
        trend, opened, half_life = state.popularity.clip(min=0), state.catalog.published, state.policy.half_life
        credit = (
            trend @ trend / max(trend.sum(), 1e-9) / 2 * np.exp2(-4 * (state.newest - opened).clip(min=0) / half_life)
        )
        return np.asarray(TREND * np.log1p(trend + credit))

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        if (matches := self._content.score_all(query, state)) is None:
            return None
        scores = TASTE * np.nan_to_num(matches) + self._standing(state)
        if len(history := query.evidence.within(self._mixture.signals.size)):
            scores += HISTORY * padded(self._mixture.evidence(history), len(scores))
        return scores

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        size, standing = self._mixture.signals.size, self._standing(state)
        history, known = query.evidence.within(size), items[items < size]
        by_history = (
            dict(zip(known.tolist(), self._mixture.by_item(history, known), strict=True)) if len(history) else {}
        )
        return [
            [
                terms.times(TASTE),
                single("popularity", standing[item]),
                *([by_history[item].times(HISTORY)] if item in by_history else []),
            ]
            for item, [terms] in zip(items.tolist(), self._content.explain(query, state, items), strict=True)
        ]
