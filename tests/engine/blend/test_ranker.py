"""The ranker scores alike when it learns and when it serves, and as its definition says."""

from dataclasses import replace

import numpy as np
import pytest

from app.engine.blend.ranker_training import add_list
from app.engine.blend.scorer import BlendScorer
from app.engine.blend.validation import Validation
from app.engine.kernels.features import LANES, WEIGHTINGS, weigh_history
from app.engine.kernels.ranker import softmax_gradient
from app.engine.ranker.curves import LENGTHS, Ranker
from app.engine.ranker.learning import TrainingLists
from app.engine.rerank.hits import hit_discounts
from app.engine.signals.bank import SignalBank, fit_signals
from app.engine.signals.base import TrainingData
from tests.support.states import shop


@pytest.fixture(scope="module")
def case():
    """Every slope is random and far from zero, so no term can go missing unnoticed."""
    validation = Validation.of(shop())
    bank = SignalBank(fit_signals(TrainingData(validation.split.known)))
    prior, random = Ranker(bank.features), np.random.default_rng(0)
    slopes = random.choice([-1, 1], prior.slopes.shape) * random.uniform(0.05, 0.2, prior.slopes.shape)
    lists, asked = TrainingLists(len(bank.features), 100_000), []
    for question in validation.questions(40):
        if add_list(lists, bank, question):
            asked.append(question)
    return bank, Ranker(bank.features, slopes / np.diff(prior.knots)), lists, asked


def loss_and_gradient(lists, k, ranker):
    slopes = ranker.slopes.reshape(-1, *ranker.slopes.shape[2:])
    gradient, lengths = np.zeros_like(slopes), np.array(lists.lengths, np.float32)
    data = (np.array(lists.starts), lists.features, lists.is_repeat, lists.targets, lengths, ranker.knots)
    loss = softmax_gradient(np.array([k], np.int32), *data, slopes, np.empty(1000, np.float32), gradient)
    return loss, gradient.reshape(ranker.slopes.shape)


def test_the_lists_exercise_repeats_carts_and_every_signal(case):
    bank, _, lists, asked = case
    assert 0 < lists.is_repeat[: lists.starts[-1]].mean() < 1
    assert {question.query.cart_size > 0 for question in asked} == {True, False}
    assert {"ease", "orders", "follows", "als", "content", "repeats", "trends"} <= {s.name for s in bank.signals}


def test_the_loss_that_training_minimises_is_that_of_the_scores_that_are_served(case):
    bank, ranker, lists, asked = case
    for k, question in enumerate(asked):
        history = bank.history(question.query, question.state)
        items, scores = BlendScorer(bank, ranker, history, None).retrieve(100, question.eligible)
        targets = np.zeros(len(question.eligible))
        targets[np.flatnonzero(question.eligible)] = lists.targets[lists.starts[k] : lists.starts[k + 1]]
        scores = scores + hit_discounts(
            question.state.item_stats.user_counts[items] * ~np.isin(items, history.items), 240, len(history.items)
        )
        chances = scores - np.log(np.exp(scores.astype(float)).sum())
        assert np.ptp(scores) > 0.5
        assert loss_and_gradient(lists, k, ranker)[0] == pytest.approx(-targets[items] @ chances, rel=1e-4)


def test_the_gradient_is_the_slope_of_the_loss(case):
    bank, ranker, lists, _ = case
    direction = np.random.default_rng(1).normal(size=ranker.slopes.shape) / np.diff(ranker.knots)[None, None]
    for k in range(5):
        up, down = (
            loss_and_gradient(lists, k, Ranker(bank.features, ranker.slopes + step * direction))[0]
            for step in (1e-3, -1e-3)
        )
        expected = np.vdot(loss_and_gradient(lists, k, ranker)[1], direction)
        assert (up - down) / 2e-3 == pytest.approx(expected, rel=0.02, abs=5e-3)


@pytest.mark.parametrize("length", [1, 3, 16, 100, 1000])
def test_a_term_is_its_curve_interpolated_by_value_and_by_length(case, length):
    _, ranker, *_ = case
    random = np.random.default_rng(length)
    values = random.uniform(ranker.knots[:, :1] - 1, ranker.knots[:, -1:] + 1, (len(ranker.knots), 9)).astype("f4")
    is_repeat = (np.arange(9) % 2).astype(np.float32)
    by_length = [np.interp(np.log(length), np.log(LENGTHS), row) for row in np.eye(len(LENGTHS))]
    slopes = np.tensordot(by_length, ranker.slopes, 1)
    terms = ranker.terms(values, length, is_repeat)
    for (feature, candidate), value in np.ndenumerate(values):
        knots = ranker.knots[feature]
        curve = np.append(0, np.cumsum(slopes[candidate % 2, feature] * np.diff(knots)))
        expected = np.interp(value, knots, curve) - np.interp(0, knots, curve)
        assert terms[feature, candidate] == pytest.approx(expected, abs=1e-4)
    assert ranker.scores(values, length, is_repeat) == pytest.approx(terms.sum(axis=0), abs=1e-4)


def test_reasons_add_up_whatever_the_curves(case):
    bank, ranker, _, asked = case
    for question in asked:
        query = replace(question.query, user=None)
        scorer = BlendScorer(bank, ranker, bank.history(query, question.state), None)
        items, scores = scorer.retrieve(20, question.eligible)
        totals = [sum(terms.amounts.sum() for terms in each) for each in scorer.explain(items)]
        assert totals == pytest.approx(scores, abs=1e-3)


def test_each_weighting_of_a_history():
    strength, hours = np.array([1, -0.5, 0.1, 1.5, 0.6]), np.array([0, 1, 2, 2.5, 3])
    filled, items = np.zeros((6, LANES), np.float32), np.array([3, 0, 1, 2, 4], np.int32)
    weigh_history(items, strength, (hours * 3600e6).astype(np.int64), np.array([4.0, 11, 20, 4, 95]), 2, 7200e6, filled)
    table = filled[:-1, : len(WEIGHTINGS)].T
    plain, later_likes = np.array([0.3**0.5, 0, 0.1, 0.45**0.5, 0.18**0.5]), np.array([3, 3, 2, 1, 0])
    expected = {
        "all": plain,
        "rare": plain / [3, 3, 4, 5, 10],
        "favorites": strength.clip(min=0) ** 2,
        "last-1": plain * 0.35**later_likes,
        "last-5": plain * 0.84**later_likes,
        "last-20": plain * 0.966**later_likes,
        "this-visit": plain * 0.25 ** (3 - hours),
        "recent": plain * 0.5 ** ((3 - hours) / 2),
        "cart": plain * [0, 0, 0, 1, 1],
    }
    for name, weights in expected.items():
        assert table[WEIGHTINGS.index(name)] == pytest.approx(weights / np.linalg.norm(weights), abs=1e-6), name
    assert table[WEIGHTINGS.index("dislikes")] == pytest.approx([0, -0.5 / 5**0.5, 0, 0, 0])
