"""Lists for many users. Where a model scores a block of them in one product, that is several times quicker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from app.engine import kernels
from app.engine.arrays import best_of_rows, row_ids
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.state import DatasetState
from app.engine.models.base import Model, ScoresByFactors
from app.engine.pipeline import MODEL, RankingOptions, ScoredItem, recommend
from app.engine.runtime.threads import in_parts

USERS_AT_ONCE, SCORED_AT_ONCE = 20_000, 128


def recommend_for_all(
    model: Model | None, state: DatasetState, users: Sequence[int], ranking: RankingOptions, include_seen: bool
) -> Iterator[list[ScoredItem]]:
    def alone(user: int) -> list[ScoredItem]:
        query = state.query(user, ranking.now)
        own = ranking if include_seen else replace(ranking, excluded=np.concatenate([ranking.excluded, query.seen]))
        return recommend(model, query, state, own)

    plain = not (ranking.boosts or len(ranking.pinned) or ranking.caps or ranking.diversity)
    # Where items may repeat, what is seen takes each subject's own reckoning.
    if not (
        plain
        and isinstance(model, ScoresByFactors)
        and len(model.items) >= kernels.MANY_ITEMS
        and not state.policy.has_repeats
    ):
        yield from map(alone, users)
        return
    for start in range(0, len(users), USERS_AT_ONCE):
        part = users[start : start + USERS_AT_ONCE]
        rows = Interactions.stacked([state.history(user) for user in part])
        for user, items, scores in zip(part, *_best(model, state, rows, ranking, include_seen), strict=True):
            # A list that the model leaves short is filled in the usual way.
            yield alone(user) if items[-1] < 0 else list(map(ScoredItem, items, scores, repeat(MODEL), scores))


def _best(
    model: ScoresByFactors, state: DatasetState, rows: Interactions, ranking: RankingOptions, include_seen: bool
) -> tuple[list[list[int]], list[list[float]]]:
    factors, eligible = model.fold_in(Evidence.of(rows, state.policy)), ranking.eligible(state)
    seen = rows.where((state.policy.seen_for[rows.type] > 0) & (rows.item < len(model.items)) & (not include_seen))

    def block(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        scores, own = factors[start:stop] @ model.items.T, seen.between(start, stop)
        scores[row_ids(own.indptr), own.item] = np.nan
        return best_of_rows(scores, eligible, float(np.finfo(np.float32).tiny), ranking.n)

    items, scores = map(np.concatenate, zip(*in_parts(rows.users, SCORED_AT_ONCE, block), strict=True))
    return items.tolist(), scores.tolist()
