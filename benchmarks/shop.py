"""A simulated shop that runs an experiment between two rankers, whose true worth is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy.optimize import brentq

from app.data.shoppers import Shoppers, invent_tastes
from app.engine.arrays import Floats, Ints, totals
from app.engine.experiments.verdict import Observed
from app.engine.rerank.interleave import team_draft
from app.engine.rerank.ranked import RankedList, ScoredItem

GOALS = ("clicks", "purchases", "revenue")
PROFILES, ITEMS, PLACES = 500, 200, 10
TASTES = invent_tastes(PROFILES, ITEMS, seed=1)
PRICES = np.random.default_rng(2).lognormal(3, 1, ITEMS)
CONTROL_NOISE = 1.0
DRAFT_SEEDS = 16


def ranker(noise: float, seed: int) -> Ints:
    """A list for each profile of tastes, from a ranker that sees the logarithm of each taste with this much noise."""
    scores = np.log(TASTES) + noise * np.random.default_rng(seed).standard_normal(TASTES.shape)
    return np.argsort(-scores, axis=1)[:, :PLACES]


def worth(lists: Ints, goal: str = "clicks") -> Floats:
    """What each profile's list is expected to bring."""
    shoppers = Shoppers(TASTES, 0)
    per_click = 1 if goal == "clicks" else shoppers.conversion * (PRICES[lists] if goal == "revenue" else 1)
    return (shoppers.click_chances(np.arange(PROFILES), lists) * per_click).sum(axis=1)


@cache
def rankers(lift: float) -> Ints:
    """The control's lists, and those of a ranker with errors of its own that gets this lift in clicks."""
    control = ranker(CONTROL_NOISE, 3)
    noise = brentq(lambda noise: worth(ranker(noise, 4)).sum() / worth(control).sum() - 1 - lift, 0, 2, xtol=1e-3)
    return np.stack([control, ranker(noise, 4)])


def true_lift(lift: float, goal: str) -> float:
    control, variant = (worth(lists, goal).sum() for lists in rankers(lift))
    return float(variant / control - 1)


@cache
def drafts(lift: float) -> Ints:
    """The items and the teams of the service's own team drafts, by draft, profile and place. No team is −1.

    Each seed is also drafted with the lists exchanged, which turns every coin over, so the drafts favor neither team.
    """
    no_variants = SimpleNamespace(product_of=int)
    found = np.empty((2, 2 * DRAFT_SEEDS, PROFILES, PLACES), np.intp)
    for profile in range(PROFILES):
        lists = [RankedList(ScoredItem(int(item), 0, "model", 0) for item in own[profile]) for own in rankers(lift)]
        for draft in range(2 * DRAFT_SEEDS):
            seed, first = divmod(draft, 2)
            mixed, teams = team_draft(lists[first], lists[1 - first], PLACES, profile * DRAFT_SEEDS + seed, no_variants)
            found[:, draft, profile] = [e.item for e in mixed], [-1 if team is None else team ^ first for team in teams]
    return found


@dataclass(frozen=True)
class Shop:
    users: int
    lift: float = 0
    design: str = "split"
    days: int = 14
    share: float = 0.5  # Of the users, for the variant.
    visits: float = 0.5  # By the average user in a day, after their first.
    is_closed: bool = False  # Every user joins on the first day.
    whales: float = 0  # The share of purchases that are of a hundred pieces.

    def run(self, seed: int) -> Iterator[dict[str, Observed]]:
        """What has been observed for each goal at the end of each day."""
        random, shoppers = np.random.default_rng([seed, 1]), Shoppers(TASTES, seed)
        profiles = random.integers(PROFILES, size=self.users)
        activity = random.exponential(self.visits, self.users)
        arrivals = np.sort(random.uniform(0, 1 if self.is_closed else self.days, self.users))
        assigned = (random.random(self.users) < self.share).astype(np.intp)
        # Without a lift, each user gets the two rankers under either name. So the names are equally good.
        exchanged = random.integers(2, size=self.users) * (self.lift == 0)
        covariates = _histories(random, activity * worth(rankers(0)[0])[profiles], shoppers.conversion)
        outcomes = np.zeros((len(GOALS), self.users, 2))
        for day in range(1, self.days + 1):
            known, present = np.searchsorted(arrivals, [day - 1, day])
            joined = day - arrivals[:present]
            visits = random.poisson(activity[:present] * np.minimum(joined, 1))
            visits[known:] += 1
            visitors = np.repeat(np.arange(present), visits)
            if self.design == "split":
                items, teams = rankers(self.lift)[(assigned ^ exchanged)[visitors], profiles[visitors]], None
            else:
                picked = random.integers(2 * DRAFT_SEEDS, size=len(visitors))
                items, teams = drafts(self.lift)[:, picked, profiles[visitors]]
            response = shoppers.respond(profiles[visitors], items)
            clicks = (response.clicked if teams is None else response.clicked & (teams >= 0)).nonzero()
            clickers = visitors[clicks[0]]
            cells = 2 * clickers + (0 if teams is None else teams[clicks] ^ exchanged[clickers])
            bought = response.bought[clicks]
            spent = bought * PRICES[items[clicks]] * np.where(random.random(len(cells)) < self.whales, 100, 1)
            for table, amounts in zip(outcomes, (None, bought, spent), strict=True):
                table += totals(cells, amounts, table.size).reshape(table.shape)
            yield {
                goal: Observed(
                    ("control", "variant"),
                    (1 - self.share, self.share),
                    goal,
                    day,
                    assigned[:present] if teams is None else None,
                    (table[:present, 0] if teams is None else table[:present]).copy(),
                    covariates[:present],
                    joined,
                )
                for goal, table in zip(GOALS, outcomes, strict=True)
            }


def _histories(random: np.random.Generator, daily_clicks: Floats, conversion: float) -> Floats:
    """Clicks and purchases in the last 14 days and in the last 60. Two users in five are new, and have none."""
    clicks = random.poisson(daily_clicks * (random.random(len(daily_clicks)) < 0.6) * np.array([[14], [46]]))
    return np.concatenate([clicks.cumsum(axis=0), random.binomial(clicks, conversion).cumsum(axis=0)]).T.astype(float)
