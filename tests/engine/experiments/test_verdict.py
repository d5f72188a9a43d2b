"""Verdicts on small made-up experiments, awkward ones above all."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from app.engine.experiments.verdict import Observed, Verdict, judge


def split(*groups, goal="clicks", shares=None, **changes):
    sizes = [len(group) for group in groups]
    assigned, users = np.repeat(np.arange(len(groups)), sizes), sum(sizes)
    joined = np.random.default_rng(0).uniform(0, 10, users)
    shares = shares or [max(size, 1) for size in sizes]
    outcomes = np.concatenate(groups).astype(float)
    observed = Observed("abcd"[: len(groups)], shares, goal, 10, assigned, outcomes, np.zeros((users, 4)), joined)
    return replace(observed, **changes)


def interleaved(rows):
    outcomes = np.array(rows, float).reshape(-1, 2)
    return Observed("ab", [1, 1], "clicks", 10, None, outcomes, np.zeros((len(rows), 4)), np.ones(len(rows)))


def rate(hits, users):
    return [1] * hits + [0] * (users - hits)


def lift(observed):
    return judge(observed)["results"][1]["lift"]


@pytest.mark.parametrize(
    ("observed", "winner"),
    [
        (split(rate(5, 100), rate(30, 100)), "b"),
        (split(rate(30, 100), rate(5, 100)), "a"),
        (split(rate(0, 50), rate(12, 50)), "b"),
        (split(rate(12, 50), rate(0, 50)), "a"),
        (split([0] * 10, [1] * 10), "b"),
        (split([1] * 50, [2] * 50), "b"),
        (split(rate(5, 100), rate(4, 100), rate(40, 100)), "c"),
        (split(rate(40, 100), rate(4, 100), rate(5, 100)), "a"),
        (interleaved([[0, 1]] * 15), "b"),
        (interleaved([[3, 1]] * 30), "a"),
        (split(rate(40, 100), rate(4, 100), rate(40, 100)), None),
        (split([], []), None),
        (split([1, 2], []), None),
        (split([], [1, 2], [3]), None),
        (split([1, 2], [1], []), None),
        (split([0], [500]), None),
        (split([0] * 3, [100] * 3), None),
        (split([0] * 500, [0] * 500), None),
        (split([1] * 500, [1] * 500), None),
        (split(rate(90, 9900), rate(0, 100)), None),
        (split(rate(90, 9900), [1e6, *rate(1, 99)], goal="revenue"), None),
        (split(rate(90, 9900), [12, *rate(1, 99)], goal="revenue"), None),
        (split([-50, 10, 0], [20, -5, 0], goal="revenue"), None),
        (split([-50, 0], [-5, 0], goal="revenue"), None),
        (split([1, 0], [1, 1], days=0), None),
        (interleaved([]), None),
        (interleaved([[0, 0]] * 9), None),
        (interleaved([[2, 2]] * 99), None),
        (interleaved([[0, 5000], [1, 0]]), None),
    ],
)
def test_plain_differences_are_called_and_every_verdict_is_a_fit_reply(observed, winner):
    for finished in (False, True):
        verdict = judge(replace(observed, is_finished=finished))
        assert verdict["winner"] == winner
        assert "warning" not in verdict
        assert TypeAdapter(Verdict).validate_json(json.dumps(verdict, allow_nan=False)) == verdict
        assert "np." not in repr(verdict)
        assert not {"inf%", "nan%"} & set(verdict["summary"].split())
        assert verdict["results"][0]["lift"] == {"value": 0, "low": 0, "high": 0}
        for result in verdict["results"]:
            figures = [result["lift"][name] for name in ("low", "value", "high") if result["lift"][name] is not None]
            assert figures == sorted(figures)


def test_bounds_are_finite_wherever_the_control_has_an_outcome():
    found = lift(split(rate(5, 100), rate(30, 100)))
    assert 0 < found["low"] < found["value"] == pytest.approx(5)
    assert found["high"] < 100
    found = lift(split(rate(20, 100), rate(0, 100)))
    assert found["low"] == found["value"] == -1 < found["high"] < 0
    found = lift(split(rate(0, 100), rate(20, 100)))
    assert (found["value"], found["high"]) == (None, None)
    assert found["low"] > 0


def test_users_who_all_agree_leave_some_doubt():
    found = lift(split([1] * 100, [1] * 100))
    assert -0.1 < found["low"] < -0.01 < 0.01 < found["high"] < 0.1


def test_the_currency_does_not_matter():
    spent = np.random.default_rng(1).lognormal(3, 1, (2, 500))
    assert lift(split(*spent * 1e4, goal="revenue")) == pytest.approx(lift(split(*spent, goal="revenue")), abs=1e-5)


def test_more_variants_widen_each_interval():
    groups = [rate(50, 500)] * 4
    steady = {"joined": np.ones(1000)}, {"joined": np.ones(2000)}
    assert lift(split(*groups, **steady[1]))["high"] > lift(split(*groups[:2], **steady[0]))["high"] * 1.05


def test_covariates_correct_a_lucky_draw_even_if_collinear_or_extreme():
    random = np.random.default_rng(2)
    before = random.poisson(random.gamma(1, 10, (2, 1000)) * [[1], [1.3]])
    counts = before.ravel().astype(float)
    observed = split(*random.poisson(before))
    assert judge(observed)["winner"] == "b"
    counts[0] = 1e9
    verdict = judge(replace(observed, covariates=np.column_stack([counts, counts, 2 * counts, np.full(2000, 7)])))
    assert verdict["winner"] is None
    by_true_rates = observed.outcomes.reshape(2, -1).sum(axis=1) / before.sum(axis=1)
    assert verdict["results"][1]["lift"]["value"] == pytest.approx(by_true_rates[1] / by_true_rates[0] - 1, abs=0.01)
    assert verdict["results"][1]["value"] == pytest.approx(observed.outcomes[1000:].mean())


def test_an_uneven_split_is_reported_and_names_no_winner():
    verdict = judge(split(rate(50, 5400), rate(300, 4600), shares=[1, 1]))
    assert "a has 54.0% and should have 50.0%" in verdict["warning"]
    assert verdict["winner"] is None
    assert "warning" not in judge(split(rate(50, 5100), rate(50, 4900), shares=[1, 1]))
    assert "warning" in judge(split([0] * 40, [], shares=[1, 1]))


def test_the_days_left_are_those_after_which_the_same_rates_give_a_winner():
    def after(days):
        users = round(days * 200)
        return judge(split(rate(users // 10, users), rate(users * 12 // 100, users), days=days))

    wait = after(10)["days_left"]
    assert after(10 + 0.8 * wait)["winner"] is None
    assert after(10 + 1.2 * wait)["winner"] == "b"


def test_waiting_does_not_help_when_the_same_few_users_differ_widely():
    clicks = np.arange(30) * 100
    verdict = judge(split(clicks, clicks * 1.1, joined=np.full(60, 10.0)))
    assert verdict["days_left"] is None
    assert "needs more users" in verdict["summary"]


@pytest.mark.parametrize(
    ("observed", "words"),
    [
        (split(rate(5, 100), rate(30, 100)), "b wins: it brings 500% more clicks per user than a"),
        (split(rate(30, 100), rate(6, 100)), "a wins: b brings 80% fewer clicks per user than a"),
        (split(rate(5, 100), rate(40, 100), rate(38, 100)), "It is not proven better than c."),
        (split(rate(10, 100), rate(15, 100)), "If that difference is real, proving it will take about"),
        (split(rate(10, 100), rate(15, 100), is_finished=True), "finished without a winner"),
        (split([9, 10, 11] * 1000, [9, 10, 11] * 1000), "too small to matter"),
        (split([0] * 9, [0] * 9, goal="revenue"), "Check that purchases with their prices are sent"),
        (split([1], []), "Nobody has been shown a list from b yet."),
        (interleaved([[1, 2]] * 50), "100% more clicks than a where their lists differ"),
        (interleaved([[0, 0]] * 50), "for the 50 users on places where the variants differ"),
    ],
)
def test_the_summary_says_what_is_known(observed, words):
    assert words in judge(observed)["summary"]


@pytest.mark.slow
def test_identical_users_whose_totals_grow_a_thousandfold_seldom_give_a_winner():
    """This is the hardest case for repeated looks, as no lasting difference between users steadies the estimate."""
    steps = np.diff(np.geomspace(0.05, 50, 100), prepend=0)[:, None, None]
    runs = (np.random.default_rng(seed).poisson(steps, (100, 2, 100)).cumsum(axis=0) for seed in range(200))
    named = sum(any(judge(split(*look, is_finished=True))["winner"] for look in looks) for looks in runs)
    assert named <= 10
