"""Lists for many users. Where a model scores a block of them in one product, that is several times quicker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from app.engine import kernels
from app.engine.arrays import best_of_rows, owners
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.world import World
from app.engine.models.base import Model, ScoresByFactors
from app.engine.ranking.recommend import MODEL, Pick, Wishes, recommend
from app.engine.runtime.threads import in_parts

USERS_AT_ONCE, SCORED_AT_ONCE = 20_000, 128


def recommend_for_all(
    model: Model | None, world: World, users: Sequence[int], wishes: Wishes, include_seen: bool
) -> Iterator[list[Pick]]:
    def alone(user: int) -> list[Pick]:
        subject = world.subject(user, wishes.now)
        own = wishes if include_seen else replace(wishes, excluded=np.concatenate([wishes.excluded, subject.seen]))
        return recommend(model, subject, world, own)

    plain = not (wishes.boosts or len(wishes.pinned) or wishes.caps or wishes.diversity)
    # Where items may repeat, what is seen takes each subject's own reckoning.
    if not (
        plain
        and isinstance(model, ScoresByFactors)
        and len(model.items) >= kernels.MANY_ITEMS
        and not world.policy.has_repeats
    ):
        yield from map(alone, users)
        return
    for start in range(0, len(users), USERS_AT_ONCE):
        part = users[start : start + USERS_AT_ONCE]
        rows = Interactions.stacked([world.history(user) for user in part])
        for user, items, scores in zip(part, *_best(model, world, rows, wishes, include_seen), strict=True):
            # A list that the model leaves short is filled in the usual way.
            yield alone(user) if items[-1] < 0 else list(map(Pick, items, scores, repeat(MODEL), scores))


def _best(
    model: ScoresByFactors, world: World, rows: Interactions, wishes: Wishes, include_seen: bool
) -> tuple[list[list[int]], list[list[float]]]:
    factors, eligible = model.fold_in(Evidence.of(rows, world.policy)), wishes.eligible(world)
    seen = rows.where((world.policy.seen_for[rows.type] > 0) & (rows.item < len(model.items)) & (not include_seen))

    def block(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        scores, own = factors[start:stop] @ model.items.T, seen.between(start, stop)
        scores[owners(own.indptr), own.item] = np.nan
        return best_of_rows(scores, eligible, float(np.finfo(np.float32).tiny), wishes.n)

    items, scores = map(np.concatenate, zip(*in_parts(rows.users, SCORED_AT_ONCE, block), strict=True))
    return items.tolist(), scores.tolist()
