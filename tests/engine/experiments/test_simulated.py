"""Verdicts on simulated shoppers, whose true response to each ranker is known."""

from math import log

import numpy as np
import pytest
from scipy.stats import multinomial

from app.data.shoppers import Shoppers
from app.engine.experiments.evidence import log_evidence
from benchmarks.experiments import ever_named, found_and_covered, narrowing, users_needed
from benchmarks.shop import Shop, true_lift


def test_shoppers_click_by_taste_and_place_and_buy_only_what_they_clicked():
    shoppers = Shoppers(np.array([[0.6, 0.3, 0.9], [0, 0, 1]]), seed=0, conversion=0.5)
    clicked, bought = shoppers.respond(np.zeros(20_000), np.tile([1, 0, 2], (20_000, 1)))
    assert clicked.mean(axis=0) == pytest.approx([0.3, 0.6 / 2, 0.9 / 3], abs=0.01)
    assert bought[clicked].mean() == pytest.approx(0.5, abs=0.01)
    assert not bought[~clicked].any()
    assert shoppers.respond(1, [2, 0]).clicked.tolist() == [True, False]
    assert shoppers.respond(1, []).clicked.tolist() == []


@pytest.mark.parametrize("design", ["split", "interleave"])
def test_at_most_5_percent_of_experiments_between_equal_variants_ever_name_a_winner(design):
    assert max(ever_named(Shop(1000, design=design, days=8, visits=1), 200).values(), default=0) <= 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shop", "goal"),
    [
        (Shop(2000, share=0.05, whales=0.01, days=8), "revenue"),
        (Shop(60, days=40, visits=15, is_closed=True), "purchases"),
        (Shop(60, design="interleave", days=40, visits=15, is_closed=True), "revenue"),
    ],
)
def test_that_holds_with_whales_in_a_small_variant_and_for_the_same_few_users(shop, goal):
    assert ever_named(shop, 200, [goal])[goal] <= 10


def test_a_planted_lift_of_10_percent_is_found_and_covered_at_every_look():
    assert true_lift(0.1, "clicks") == pytest.approx(0.1, abs=0.001)
    found, covered = found_and_covered(Shop(25_000, 0.1, days=4, visits=2), 20, "clicks")
    assert found >= 19
    assert covered >= 19


def test_earlier_behaviour_narrows_the_interval():
    assert narrowing(Shop(4000, 0.1, visits=2, is_closed=True), 2, "clicks") > 0.2


@pytest.mark.slow
def test_interleaving_needs_fewer_users_than_a_split():
    split, mixed = (users_needed(Shop(1000, 0.1, design), 20) for design in ("split", "interleave"))
    assert split > 1.5 * mixed


def test_the_evidence_against_the_true_shares_has_a_mean_of_1():
    """Summed over every way in which twelve users can divide. This is what makes repeated looks safe."""
    shares = (0.7, 0.2, 0.1)
    ways = [(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)]
    assert multinomial.pmf(ways, 12, shares) @ np.exp([log_evidence(way, shares) for way in ways]) == pytest.approx(1)
    assert log_evidence((0, 0, 12), shares) > log(1000)
