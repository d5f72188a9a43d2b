from dataclasses import replace
from functools import reduce
from itertools import permutations

import numpy as np
import pytest

from app.engine import anchors
from app.engine.data.products import Products
from app.engine.pipeline import RankingOptions, Source, rank, recommend
from app.engine.rerank.boosts import Boost
from app.engine.rerank.fatigue import HALF_LIFE, added
from app.engine.scoring import ExhaustiveScorer
from app.engine.search.personal import given_matches
from app.values import DAY
from tests.support.states import fitted, shop, state_of

NOW = 300 * DAY
STATE = shop()


def tired(query, items, count=10, time=NOW):
    return replace(query, impressions=dict.fromkeys(items, (float(count), time)))


def listed(model, query, state=STATE, n=10, **options):
    return [entry.item for entry in recommend(model, query, state, RankingOptions(n, NOW, **options))]


def test_impressions_add_up_alike_in_any_order():
    for times in permutations([NOW, NOW - HALF_LIFE, NOW - 2 * HALF_LIFE]):
        assert reduce(added, times, (0.0, 0)) == (1.75, NOW)


@pytest.mark.parametrize("algorithm", [None, "als", "ease", "content"])
def test_an_item_sinks_gradually_and_recovers(algorithm):
    model, query = algorithm and fitted(STATE, algorithm), STATE.query(0, NOW)
    best = listed(model, query)[0]
    places = [listed(model, tired(query, [best], count), n=60).index(best) for count in (1, 2, 4, 6, 10)]
    assert places[:2] == [0, 0] and 0 < places[2] < places[3] < 10 <= places[4]
    assert best not in listed(model, tired(query, [best]))
    assert best not in listed(model, tired(query, [best]), diversity=0.2)
    assert listed(model, tired(query, [best], time=NOW - 3 * HALF_LIFE)) == listed(model, query)


@pytest.mark.parametrize("diversity", [0, 0.3])
def test_scores_descend_and_reasons_add_up(diversity):
    model, query = fitted(STATE, "als"), STATE.query(0, NOW)
    boosts = [Boost("even", np.arange(60) % 2 == 0, 1.5, 0)]
    query = tired(query, listed(model, query, n=3, boosts=boosts), 4)
    ranked = recommend(model, query, STATE, RankingOptions(10, NOW, boosts=boosts, diversity=diversity))
    explanations, scores = list(ranked.explanations(boosts)), [entry.score for entry in ranked]
    assert scores == sorted(scores, reverse=True)
    assert [sum(terms.amounts.sum() for terms in each) for each in explanations] == pytest.approx(scores, abs=1e-4)
    assert sum(list(each[-1].ids) == ["fatigue"] for each in explanations) == 3


@pytest.mark.parametrize(
    "kind, days_ago, stays", [("view", 1, True), ("purchase", 0, True), ("view", 30, False), ("impression", 1, False)]
)
def test_only_a_recent_response_cancels_it(kind, days_ago, stays):
    rows = [(user, 0, "purchase", 1, NOW, 0) for user in range(1, 9)]
    state = state_of([*rows, (0, 0, kind, 1, NOW - days_ago * DAY, 0)], items=30)
    assert (0 in listed(None, tired(state.query(0, NOW), [0]), state)) == stays


def test_pins_searches_candidates_and_repeats_are_left_alone():
    query, some = STATE.query(0, NOW), np.arange(20)
    for asked, options in [
        (query, {"pinned": np.array([7])}),
        (query, {"candidates": some}),
        (query, {"find": given_matches(some, some + 1.0)}),
        (replace(query, wants_repeats=True), {}),
    ]:
        before = listed(None, asked, **options)
        assert listed(None, tired(asked, before[:1]), **options) == before


@pytest.mark.parametrize("diversity", [0, 0.3])
def test_no_list_is_short_because_of_it(diversity):
    model, query = fitted(STATE, "ease"), tired(STATE.query(0, NOW), range(99), 500)
    for asked in (query, anchors.about_item(query, 3, STATE)):
        fresh = replace(asked, impressions={}, asker=asked.asker and replace(query, impressions={}))
        for n in (10, 80):
            assert len(listed(model, asked, n=n, diversity=diversity)) == len(listed(model, fresh, n=n))


def test_an_item_sinks_past_the_end_of_a_short_source():
    sources = [
        Source("model", ExhaustiveScorer(np.ones(2)), True),
        Source("popular", ExhaustiveScorer(np.arange(60.0))),
    ]
    ranked = rank(sources, STATE, RankingOptions(3, NOW), asker=tired(STATE.query(0, NOW), [0]))
    assert [entry.item for entry in ranked] == [1, 59, 58]


def test_the_askers_impressions_of_any_variant_count_on_an_items_page():
    state = state_of(
        [],
        [{"group": f"g{k // 2}", "kind": f"k{k // 40}"} for k in range(80)],
        {"group": "category", "kind": "category"},
    )
    model, state = fitted(state, "content"), replace(state, products=Products.of(state.catalog, "group"))
    query = state.query(None, NOW)
    best = listed(model, anchors.about_item(query, 0, state), state)[0]
    after = listed(model, anchors.about_item(tired(query, [best ^ 1]), 0, state), state)
    assert len(after) == 10 and not {best, best ^ 1} & set(after)
