from collections import Counter
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
import pytest

from app.engine.data.catalog import Item
from app.engine.data.products import Products
from app.engine.data.state import DatasetState
from app.engine.pipeline import RankingOptions, recommend
from app.engine.rerank.trials import NO_TRIALS, Pool, Trials
from app.engine.search.personal import given_matches
from app.values import DAY
from tests.support.states import fitted, shop, state_of

NOW, USERS = 300 * DAY, 240
SHOP = shop()
MODEL, CONTENT = fitted(SHOP, "als"), partial(fitted, SHOP, "content")


def with_new(*attributes, types=None):
    """The shop, with new items from position 60 on."""
    items = [Item(k, f"i{k}", own, version=2, arrivals=9, created_at=NOW - DAY) for k, own in enumerate(attributes, 60)]
    catalog = SHOP.catalog.updated(items, {**SHOP.catalog.types, **(types or {})})
    return DatasetState.of(catalog, SHOP.user_index, SHOP.policy, SHOP.histories.whole())


def lister(state, **defaults):
    defaults = {"n": 10, "explore": 0.1, "exclude_seen": True, "cosines": partial(CONTENT().cosines, state), **defaults}

    def ask(seed, **options):
        query = replace(state.query(seed % USERS, NOW), seed=seed)
        return recommend(MODEL, query, state, RankingOptions(now=NOW, **defaults | options))

    return ask


def explored(ranked):
    return [entry.item for entry in ranked if entry.source == "explore"]


@pytest.mark.parametrize("share, n", [(0.05, 10), (0.1, 10), (0.25, 10), (0.9, 3), (0.5, 1), (1, 5)])
def test_a_bounded_share_of_places_is_spread_down_the_list(share, n):
    ask, counts, places = lister(with_new(*[{}] * 40), explore=share, n=n), [], set()
    for seed in range(200):
        ranked = ask(seed)
        assert ranked == ask(seed) and len({entry.item for entry in ranked}) == n and ranked.has_more
        ordinary, scores = [entry for entry in ranked if entry.source != "explore"], [entry.score for entry in ranked]
        assert ordinary == ask(seed, explore=0)[: len(ordinary)] and scores == sorted(scores, reverse=True)
        counts.append(n - len(ordinary))
        places |= {place for place, entry in enumerate(ranked) if entry.source == "explore"}
    assert max(counts) <= ceil(share * n) and places == set(range(share < 1, n))
    assert np.mean(counts) == pytest.approx(min(share * n, n - (share < 1)), abs=0.1)


def test_pins_filters_caps_and_variants_hold():
    new = [{"group": f"g{k // 2}", "brand": f"b{k // 8}"} for k in range(24)]
    state = with_new(*new, types={"group": "category", "brand": "category"})
    state = replace(state, products=Products.of(state.catalog, "group"))
    allowed, seen = np.arange(84) % 4 > 0, set()
    ask = lister(
        state,
        explore=0.6,
        allowed=allowed,
        excluded=np.array([62]),
        pinned=np.array([83, 71]),
        caps={"brand": 2},
        exclude_seen=False,
    )
    for seed in range(60):
        ranked = ask(seed)
        items = np.array([entry.item for entry in ranked])
        assert items[:2].tolist() == [83, 71] and allowed[items].all() and len(set(state.product_of(items))) == 10
        assert np.bincount((items[items >= 60] - 60) // 8).max() <= 2
        assert not set(explored(ranked)) & set(state.history(seed).item)
        seen |= set(explored(ranked))
    assert {61, 65} <= seen and not {62, 63} & seen


def test_pages_list_every_item_once_and_reasons_add_up():
    ask, served, has_more = lister(with_new(*[{}] * 9), explore=0.3, exclude_seen=False), [], True
    while has_more:
        ranked = ask(3, excluded=np.array(served, int))
        sums = [sum(terms.amounts.sum() for terms in each) for each in ranked.explanations()]
        assert sums == pytest.approx([entry.score for entry in ranked], abs=1e-4)
        served, has_more = served + [entry.item for entry in ranked], ranked.has_more
    assert sorted(served) == list(range(69))


def test_searches_do_not_explore():
    ask = lister(with_new({}), explore=1, find=given_matches(np.arange(61), 61.0 - np.arange(61)))
    assert not any(explored(ask(seed)) for seed in range(20))


def test_a_new_item_goes_to_those_whom_it_suits_and_before_the_long_tail():
    state = with_new({"aisle": "a0"})
    ask = lister(state)
    lists = [ask(seed) for seed in range(2 * USERS)]
    is_shown = np.array([60 in explored(ranked) for ranked in lists])
    shops_there = np.array([(state.history(seed % USERS).item < 10).any() for seed in range(2 * USERS)])
    is_offered_it = np.array([any(entry.item < 10 for entry in ask(seed, explore=0)) for seed in range(2 * USERS)])
    assert is_shown[shops_there].mean() > 0.4 and is_shown[~shops_there].mean() < 0.1
    is_stranger = ~shops_there & ~is_offered_it
    assert is_stranger.sum() > 50 and not is_shown[is_stranger].any()


def test_the_long_tail_leaves_out_items_whose_rows_count_against_them():
    """Item 20 was bought once, 21 was only written off, and 22 has no rows."""
    rows = [(user, item, "purchase", 1, DAY, 1) for user in range(9) for item in range(20)]
    state = state_of([*rows, (0, 20, "purchase", 1, DAY, 1), (0, 21, "purchase", -30, DAY, 1)], items=23)
    query, options = state.query(None, NOW), RankingOptions(10, NOW, explore=0.3)
    shown = {
        item for seed in range(60) for item in explored(recommend(None, replace(query, seed=seed), state, options))
    }
    assert shown & {20, 21, 22} == {20, 22}


@pytest.mark.parametrize("has_catalog, expected", [(False, {21, 23}), (True, {21, 22, 23})])
def test_the_long_tail_leaves_out_items_that_have_long_stopped_selling(has_catalog, expected):
    """Items 20 and 21 sold alike at first, and only 21 still does. 22 sold once, long ago, and 23 has no rows."""
    rows = [(user, item, "purchase", 1, (1 + 10 * user) * DAY, 1) for user in range(30) for item in range(20)]
    rows += [(user, item, "purchase", 1, DAY, 1) for user in range(6) for item in (20, 21)]
    state = state_of([*rows, (7, 21, "purchase", 1, 200 * DAY, 1), (0, 22, "purchase", 1, DAY, 1)], items=24)
    if has_catalog:
        state = replace(state, catalog=state.catalog.updated([], {"brand": "category"}))
    # The dataset's own time counts, so an export that is years old gives the same.
    for moment in (NOW, 9 * NOW):
        assert set(Pool.of(state, NO_TRIALS, moment).rings[-1].products.tolist()) - set(range(20)) == expected


def test_propensities_are_the_chances_of_a_place():
    state, weights = with_new(*[{}] * 40), Counter()
    options = RankingOptions(10, NOW, explore=0.15)
    query = state.query(None, NOW)
    for seed in range(3000):
        for entry in recommend(None, replace(query, seed=seed), state, options):
            weights[entry.item] += (entry.source == "explore") / entry.propensity / 3000
    # The newest eight are always considered, and the others only at times.
    for items in (range(60, 92), range(92, 100)):
        assert np.mean([weights[item] for item in items]) == pytest.approx(1, abs=0.3)


def test_a_slightly_moved_posterior_rarely_changes_a_list():
    ask = lister(with_new(*[{}] * 40))
    before, after = (Trials(np.full(100, 20.0) + (np.arange(100) % 2) * more, np.zeros(0), 0.02) for more in (0, 1))
    lists = [[explored(ask(seed, trials=trials)) for seed in range(200)] for trials in (before, after)]
    assert sum(a != b for a, b in zip(*lists, strict=True)) <= 10


def simulate(state, rates, base_rate, batches=30):
    """Simulated shoppers respond to each item at its rate. For each batch of 100 lists, each item's explored places."""
    ask, random, shown = lister(state), np.random.default_rng(0), np.zeros((batches, len(rates)))
    responses = np.zeros(len(rates))
    for batch in range(batches):
        trials = Trials(shown.sum(axis=0), responses.copy(), base_rate)
        for seed in range(100 * batch, 100 * batch + 100):
            for item in explored(ask(seed, trials=trials)):
                shown[batch, item] += 1
                responses[item] += random.random() < rates[item]
    return shown


def test_simulated_a_good_new_item_with_no_attributes_spreads_and_a_bad_one_stops():
    shown = simulate(with_new({}, {}), np.array([0.01] * 60 + [0.15, 0.002]), 0.05)
    assert shown[-5:, 60].mean() > 45
    assert 20 < shown[:, 61].sum() < 250 and shown[-5:, 61].mean() <= 1


def test_simulated_a_good_item_keeps_its_places_among_many_newcomers_while_it_gains_users():
    state = with_new(*[{}] * 100)
    state.item_stats.user_counts[60], state.item_stats.first_times[60] = 80, NOW - DAY
    trials = Trials(np.append(np.zeros(60), 800), np.append(np.zeros(60), 80), 0.05)
    ask = lister(state, trials=trials)
    assert 70 < sum(explored(ask(seed)) == [60] for seed in range(200)) < 130


@pytest.mark.parametrize("base_rate", [None, 0.0, 0.05])
def test_an_item_that_nobody_responds_to_stops_even_as_the_only_candidate(base_rate):
    ask = lister(with_new({}), trials=Trials(np.full(61, 10_000.0), np.zeros(0), base_rate), explore=0.5)
    assert not any(explored(ask(seed)) for seed in range(200))


def test_a_failing_new_item_is_shown_often_until_its_trial_ends_and_then_never():
    def share(trials):
        return np.mean([60 in explored(ask(seed, trials=trials, explore=0.3, cosines=None)) for seed in range(100)])

    ask, places = lister(with_new({})), np.eye(61)[60]
    assert share(Trials(260 * places, np.zeros(0), 0.02)) > 0.35
    ended = Trials(270 * places, np.zeros(0), 0.02)
    assert share(ended) == share(ended.followed_by(ended.places, ended.responses, 0.01)) == 0


def test_content_cosines_are_those_of_the_vectors():
    random = np.random.default_rng(0)
    records = [{"tags": [f"t{t}" for t in random.choice(300, 6)], "price": random.normal()} for _ in range(80)]
    state = with_new(*records, {}, types={"tags": "tags", "price": "number"})
    model, these, those = fitted(state, "content"), np.arange(141, dtype=np.int32), np.array([140, 70, 3, 70, 99])
    vectors = model.item_vectors(state.catalog)[1].rows.toarray()
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    np.testing.assert_allclose(model.cosines(state, these, those), (vectors @ vectors[those].T).clip(0), atol=1e-9)
