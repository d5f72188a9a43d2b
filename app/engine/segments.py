"""The values of an attribute, such as genres or brands, that suit a user."""

import math
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, entries, top, totals
from app.engine.data.interests import WORTH, interest_share, stated_interests
from app.engine.data.memberships import Memberships, memberships
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.pipeline import MODEL, RankingOptions, recommend
from app.engine.runtime.cache import DERIVED

# How many of the model's best items are read. Together they count like `PREDICTED_WORTH` items of the history.
PREDICTED, PREDICTED_WORTH = 100, 15.0
# Nor is more than this share of the eligible items read, since the rest of a small catalog is no prediction.
PREDICTED_SHARE = 0.1
# Everyone's shares count like so many items of the history.
BASE_WORTH = 8.0
# Added to the items that a user has of a value and to those expected, so that a lift needs more than a few.
LIFT_PRIOR = 3.0
# Added to every item's popularity, so that a value whose items have none is listed too, by its size.
LEAST_POPULARITY = 1e-4


class Segments(NamedTuple):
    values: list[str]
    scores: Floats
    # False if nothing is known of the user, so that these are the popular ones.
    is_personal: bool


def best_segments(
    model: Model | None,
    query: Query,
    state: DatasetState,
    attribute: str,
    options: RankingOptions,
    ignored: Mask | None = None,
) -> Segments:
    """The `options.n` best values that an eligible item has. Items of the history that are `ignored` say nothing.

    A score is the user's share of the value, times their lift: that share over everyone's. The share alone would put
    the commonest values first for all users, and the lift alone the rarest.
    """
    groups = memberships(state.catalog, attribute)
    base = _everyones_shares(groups, state.popularity, options.eligible(state))
    counts, total = _counts(model, query, state, groups, options, ignored)
    # Dislikes can take a count under 0. That lowers the lift, and leaves a share that still orders such values.
    liked, against = counts.clip(min=0), -counts.clip(max=0)
    share = (liked + BASE_WORTH * base) / (total + BASE_WORTH)
    scores = share * (liked + LIFT_PRIOR) / (total * base + LIFT_PRIOR) / (1 + against) ** 2
    best = top(scores, np.flatnonzero(base), options.n, groups.hashes)
    return Segments(groups.values.take(best.tolist()), scores[best], bool(counts.any()))


def _everyones_shares(groups: Memberships, popularity: Floats, eligible: Mask) -> Floats:
    """Each value's share of the popularity of the eligible items. The last answer is kept, as most ask for the same."""
    kept = DERIVED.peek(groups, "shares")
    if kept is None or kept[0] is not popularity or not np.array_equal(kept[1], eligible):
        weights = (popularity.astype(np.float32).clip(min=0) + np.float32(LEAST_POPULARITY)) * eligible
        shares = (groups.matrix.T @ weights).astype(np.float64) / max(float(weights.sum()), LEAST_POPULARITY)
        DERIVED.put(groups, "shares", kept := (popularity, eligible, shares), 9 * len(eligible) + shares.nbytes)
    return np.asarray(kept[2])


def _counts(
    model: Model | None,
    query: Query,
    state: DatasetState,
    groups: Memberships,
    options: RankingOptions,
    ignored: Mask | None,
) -> tuple[Floats, float]:
    """How many of the user's items have each value, less those disliked, and how many items that is out of.

    What the model predicts and what the user has stated count as some items more.
    """
    evidence = query.evidence if ignored is None else query.evidence.where(~ignored[query.evidence.item])
    items, weights, interests = evidence.item, evidence.strength.clip(-1, 1), stated_interests(query, state)
    if len(evidence) or interests:
        predicted = _predicted(model, query, state, options)
        by_place = 1 / (np.arange(len(predicted)) + PREDICTED / 10)
        # One glance at an item tells the model no more than it tells us.
        worth = min(PREDICTED_WORTH, len(predicted)) * min(weights.clip(min=0).sum() + len(interests), 1)
        items, weights = np.append(items, predicted), np.append(weights, worth * by_place / by_place.sum())
    held, places = entries(groups.matrix.indptr, items)
    counts = totals(groups.matrix.indices[held], weights[places], len(groups.values))
    stated = [groups.index[each.values[0]] for each in interests if each.attribute == groups.name]
    counts[stated] += (stated_worth := WORTH * interest_share(query) if stated else 0)
    return counts, float(weights.clip(min=0).sum()) + stated_worth


def _predicted(model: Model | None, query: Query, state: DatasetState, options: RankingOptions) -> Ints:
    """The model's best new items, without the popular ones that would fill its list."""
    count = min(PREDICTED, math.ceil(PREDICTED_SHARE * np.count_nonzero(options.eligible(state))))
    wanted = RankingOptions(count, options.now, allowed=options.allowed, exclude_seen=True)
    return np.array([entry.item for entry in recommend(model, query, state, wanted) if entry.source == MODEL], int)
