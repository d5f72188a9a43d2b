"""A chance for items that came too late to have gathered a history."""

import numpy as np

from app.engine.arrays import Floats, Ints, padded, top
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.content import Content
from app.values import now

# The k-th best match of all for a profile, if it is fresh, takes place FIRST_PLACE + k × SPACING, counting from 0.
FIRST_PLACE, SPACING, MATCHES = 1, 3, 300


def with_fresh_items(
    scores: Floats, content: Content, query: Query, state: DatasetState
) -> tuple[Floats, dict[int, float]]:
    """The scores, and for each item that this has raised, its new score over its content score."""
    if not len(state.fresh_items) and len(scores) == len(state.catalog):
        return scores, {}
    if (matches := content.score_all(query, state)) is None:
        return scores, {}
    fresh = np.arange(len(matches)) >= len(scores)
    fresh[state.fresh_items] = True
    scores, unseen = padded(scores, len(matches), np.nan).copy(), state.available(now())
    unseen[query.evidence.item] = False
    candidates: Ints = np.flatnonzero(fresh & unseen & (matches > 0))
    if not len(candidates):
        return scores, {}
    ladder = np.append(scores[top(scores, np.flatnonzero(unseen & (scores > 0)), FIRST_PLACE + SPACING * MATCHES)], 0)
    # Among equal matches, a fresh item comes first.
    rivals = -matches[top(matches, np.flatnonzero(unseen & (matches > 0)), MATCHES, fresh.astype(float))]
    candidates = top(matches, candidates, len(candidates))
    ranks = np.maximum(np.searchsorted(rivals, -matches[candidates]), np.arange(len(candidates)))
    places = (FIRST_PLACE + SPACING * ranks).clip(max=len(ladder) - 1)
    # Between the score at its place and the one above, by how well it matches.
    above = np.concatenate([[ladder[0] + 1], ladder])[places]
    raised = ladder[places] + (above - ladder[places]) * matches[candidates] / 2
    better = ~(scores[candidates] >= raised)
    candidates, raised = candidates[better], raised[better]
    scores[candidates] = raised
    return scores, dict(zip(candidates.tolist(), (scores[candidates] / matches[candidates]).tolist(), strict=True))
