"""Taste and popularity order the matches that are about as relevant as each other."""

import numpy as np
import pytest

from app.engine.data.catalog import Catalog, Item
from app.engine.reasons import Terms, causes
from app.engine.scoring import ExhaustiveScorer
from app.engine.search.index import search
from app.engine.search.personal import MatchScorer, given_matches
from tests.support.states import fitted, two_tastes


def taste_of(scores):
    scores = np.array(scores, float)
    return ExhaustiveScorer(scores, lambda items: [[Terms("item", [0], scores[[item]])] for item in items])


def ranked(relevance, taste, popularity, k=10):
    find = given_matches(np.arange(len(relevance)), np.array(relevance, float))
    scorer = MatchScorer(find, taste and taste_of(taste), np.array(popularity, float))
    return scorer.retrieve(k, np.ones(len(relevance), bool)).items.tolist()


@pytest.mark.parametrize("relevance", [[10, 9.9, 1], [-0.1, -0.11, -1], [1.7e308, 1.69e308, -1.7e308]])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_taste_reorders_good_matches_and_lifts_no_poor_one(relevance, scale):
    assert ranked(relevance, [scale, 3 * scale, 4 * scale], [1, 1, 9]) == [1, 0, 2]


def test_popularity_decides_for_a_guest_and_where_taste_is_silent():
    assert ranked([5, 5, 5], None, [1, np.nan, 9]) == [2, 0, 1]
    assert ranked([5, 5, 5, 5], [np.nan, np.nan, -20, 1], [1, 9, 9, 1]) == [3, 1, 0, 2]


def test_an_exact_title_stays_first_though_it_is_disliked_and_unknown():
    titles = ["Up, Up", "Up (2009)", "Upside"]
    catalog = Catalog().updated([Item(k, f"i{k}", {"title": title}) for k, title in enumerate(titles)], {})
    scorer = MatchScorer(lambda k, mask: search(catalog, "up", mask, k), taste_of([9, -99, 9]), np.array([9.0, 0, 9]))
    assert scorer.retrieve(1, catalog.listable).items.tolist() == [1]


def test_the_popular_and_the_fitting_are_found_among_thousands_of_equal_matches():
    taste, popularity = [np.nan] * 5000, [1] * 5000
    taste[4000], popularity[3000] = 1, 50
    assert ranked([1] * 5000, taste, popularity, 2) == [4000, 3000]


def test_an_item_that_is_given_twice_has_its_better_score():
    items, relevance = given_matches(np.array([1, 0, 1]), np.array([0.0, 1, 2]))(5, np.ones(2, bool))
    assert (items.tolist(), relevance.tolist()) == ([1, 0], [1, 0])


def test_a_score_is_the_same_on_any_page_and_its_reasons_add_up():
    chance, everything = np.random.default_rng(0), np.ones(400, bool)
    taste = np.where(chance.random(400) < 0.3, np.nan, chance.normal(size=400))
    scorer = MatchScorer(given_matches(np.arange(400), chance.random(400)), taste_of(taste), chance.pareto(1, 400))
    items, scores = scorer.retrieve(400, everything)
    assert (np.diff(scores) <= 0).all()
    everything[items[:10]] = False
    np.testing.assert_equal(tuple(scorer.retrieve(10, everything)), (items[10:20], scores[10:20]))
    np.testing.assert_allclose(scorer.score(items), scores)
    explanations = scorer.explain(items)
    np.testing.assert_allclose([sum(terms.amounts.sum() for terms in each) for each in explanations], scores)
    # The baseline would absorb any error in the model's terms. In their units, it is the same typical score for all.
    known = [(each, taste[item]) for each, item in zip(explanations, items, strict=True) if not np.isnan(taste[item])]
    assert np.ptp([baseline.amounts[0] / own.amounts[0] * score for (_, _, own, baseline), score in known]) < 1e-9
    assert [cause.id for cause in causes(explanations[0], np.array([0]))] == [0]


@pytest.mark.parametrize("algorithm", ["blend", "ease", "item-knn", "content"])
def test_a_real_model_orders_equal_matches_and_names_its_causes(algorithm):
    state = two_tastes("events")
    model, items = fitted(state, algorithm), np.arange(len(state.catalog))
    for user in (0, 1):
        query = state.query(user)
        scorer = MatchScorer(given_matches(items, np.ones(len(items))), model.scorer(query, state), state.popularity)
        best, scores = scorer.retrieve(4, state.catalog.listable)
        assert (best % 2 == user).all()
        explanations = scorer.explain(best)
        np.testing.assert_allclose([sum(terms.amounts.sum() for terms in each) for each in explanations], scores, 1e-6)
        assert any(causes(each, query.seen) for each in explanations)
