"""Mixes two lists by team draft, so that one user's clicks compare them (Radlinski, Kurup and Joachims, 2008)."""

from itertools import islice
from random import Random

from app.engine.data.state import DatasetState
from app.engine.rerank.ranked import RankedList, ScoredItem

# A team's entries that are not in the mixed list yet, best first, by product.
Remaining = dict[int, ScoredItem]


def team_draft(
    a: RankedList, b: RankedList, n: int, seed: int, state: DatasetState
) -> tuple[RankedList, list[int | None]]:
    """The mixed list, and for each place the team that filled it: 0 for `a`, and 1 for `b`.

    A place has no team if both wanted the same product there, or one had nothing left. Every place is as likely to be
    one team's as the other's, so clicks that depend only on the place favor neither.
    """
    remaining = [{state.product_of(entry.item): entry for entry in own} for own in (a, b)]
    mixed, random = RankedList(), Random(f"draft {seed}")
    teams: list[int | None] = []

    def pick(team: int, is_contested: bool) -> None:
        product = next(iter(remaining[team]))
        mixed.append(remaining[team].pop(product))
        remaining[1 - team].pop(product, None)
        teams.append(team if is_contested else None)

    while len(mixed) < n and any(remaining):
        if not _is_contested(remaining):
            pick(0 if remaining[0] else 1, False)
            continue
        # The other team picks next only if that place would be contested whichever went first. Otherwise, the team
        # whose reply is more often uncontested would get fewer places.
        is_round = all(_is_contested(remaining, next(iter(own))) for own in remaining)
        pick(first := random.getrandbits(1), True)
        if is_round and len(mixed) < n:
            pick(1 - first, True)
    mixed.has_more = a.has_more or b.has_more or any(remaining)
    return mixed, teams


def _is_contested(remaining: list[Remaining], taken: int | None = None) -> bool:
    """Whether the two teams want different products next, once `taken` is gone."""
    ours, theirs = (next((product for product in islice(own, 2) if product != taken), None) for own in remaining)
    return ours is not None and theirs is not None and ours != theirs
