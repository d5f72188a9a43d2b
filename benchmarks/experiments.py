"""Measures the verdicts of experiments on simulated shoppers.

python -m benchmarks.experiments [errors] [power] [narrowing] [interleaving] [speed]
"""

import statistics
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.engine.experiments.verdict import Observed, judge
from benchmarks.shop import GOALS, Shop, true_lift

ALIKE = {
    "2,000 users in 14 days": Shop(2000),
    "the same, interleaved": Shop(2000, design="interleave"),
    "5% of users in the variant, and whales": Shop(2000, share=0.05, whales=0.01),
    "the same 60 users for 200 days": Shop(60, days=200, visits=3, is_closed=True),
    "the same 60, interleaved": Shop(60, design="interleave", days=200, visits=3, is_closed=True),
}


def ever_named(shop: Shop, runs: int, goals: Sequence[str] = GOALS) -> Counter[str]:
    """For each goal, how many runs name a winner at any of their daily looks."""
    named: Counter[str] = Counter()
    for seed in range(runs):
        named.update({goal for day in shop.run(seed) for goal in goals if judge(day[goal])["winner"]})
    return named


def found_and_covered(shop: Shop, runs: int, goal: str) -> tuple[int, int]:
    """How many runs end with the variant as the winner, and how many hold the true lift in every day's interval."""
    truth, found, covered = true_lift(shop.lift, goal), 0, 0
    for seed in range(runs):
        verdicts = [judge(day[goal]) for day in shop.run(seed)]
        lifts = [verdict["results"][1]["lift"] for verdict in verdicts]
        found += verdicts[-1]["winner"] == "variant"
        covered += all((lift["low"] or -1) <= truth <= (lift["high"] or np.inf) for lift in lifts)
    return found, covered


def narrowing(shop: Shop, runs: int, goal: str) -> float:
    """The share by which covariates and join times shorten the last day's interval."""

    def width(observed: Observed) -> float:
        lift = judge(observed)["results"][1]["lift"]
        return np.log1p(lift["high"]) - np.log1p(lift["low"])

    last_days = [list(shop.run(seed))[-1][goal] for seed in range(runs)]
    return 1 - statistics.fmean(
        width(last) / width(replace(last, covariates=0 * last.covariates, joined=0 * last.joined)) for last in last_days
    )


def users_needed(shop: Shop, runs: int) -> int:
    """The fewest users, from the shop's own up by steps of a fifth, at which 80% of runs name the variant by clicks."""
    misses = 0
    for seed in range(runs):
        misses += not any(judge(day["clicks"])["winner"] == "variant" for day in shop.run(seed))
        if misses > runs / 5:
            return users_needed(replace(shop, users=round(shop.users * 1.2)), runs)
    return shop.users


def main(parts: Sequence[str]) -> None:
    if "errors" in parts:
        for name, shop in ALIKE.items():
            named = ever_named(shop, 200)
            print(f"A/A, {name}: of 200, a winner in", ", ".join(f"{named[goal]} by {goal}" for goal in GOALS))
    if "power" in parts:
        for goal, users, runs in (("clicks", 20_000, 100), ("purchases", 150_000, 20), ("revenue", 400_000, 10)):
            found, covered = found_and_covered(Shop(users, 0.1), runs, goal)
            print(f"{true_lift(0.1, goal):.1%} in {goal}, {users:,} users: of {runs}, {found} found, {covered} covered")
    if "narrowing" in parts:
        for name, shop in (("arriving", Shop(10_000, 0.1)), ("regular", Shop(10_000, 0.1, visits=2, is_closed=True))):
            print(f"Narrowing, {name} users:", ", ".join(f"{narrowing(shop, 5, goal):.0%} {goal}" for goal in GOALS))
    if "interleaving" in parts:
        split, mixed = (users_needed(Shop(1000, 0.1, design), 100) for design in ("split", "interleave"))
        print(f"Users needed: {split:,} split, {mixed:,} interleaved, {split / mixed:.1f} times fewer")
    if "speed" in parts:
        [day] = Shop(1_000_000, days=1).run(0)
        start = time.process_time()
        judge(day["revenue"])
        print(f"A verdict on a million users: {time.process_time() - start:.2f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:] or ("errors", "power", "narrowing", "interleaving", "speed"))
