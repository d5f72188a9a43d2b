from dataclasses import replace

import numpy as np
import pytest

from app.engine.data.catalog import Item
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext
from app.engine.pipeline import MODEL, RankingOptions, recommend
from app.engine.ranker.curves import Ranker
from app.engine.signals.base import CandidateSet
from app.values import DAY, now
from tests.support.states import fitted, interactions, shop, state_of, two_tastes


def top(model, query, state, n=5):
    return [
        entry.item
        for entry in recommend(model, query, state, RankingOptions(n, 0, query.seen))
        if entry.source == MODEL
    ]


def impersonal(model, state, feature):
    history = model.bank.history(state.query(1), state)
    values = model.bank.values(history, CandidateSet(np.arange(len(state.catalog)), history))
    return values[model.bank.names.index(feature)]


@pytest.fixture(scope="module")
def groceries():
    state = shop()
    return fitted(state, "blend"), state


@pytest.fixture(scope="module")
def tastes():
    state = two_tastes("stars", users=200)
    return fitted(state, "blend"), state


def test_where_order_is_everything_it_learns_to_follow_it():
    state = state_of([(user, (user * 7 + step) % 60, "purchase", 1) for user in range(200) for step in range(10)])
    model = fitted(state, "blend")
    figures = model.findings["held_out"]["ndcg"]
    assert figures["blend"]["low"] > figures["popular"]["high"]
    walker = Query.of(interactions([(0, item, "purchase", 1) for item in range(20, 28)]), state.policy)
    assert top(model, walker, state, 2) == [28, 29]


def test_with_too_little_data_or_no_time_the_weights_are_fixed(tastes):
    for model, cause in [
        (fitted(two_tastes("stars"), "blend"), "too few"),
        (fitted(tastes[1], "blend", time_budget_seconds=0), "budget"),
    ]:
        assert (model.findings["held_out"], cause in model.findings["tuning"]["fixed_because"]) == (None, True)
        assert np.array_equal(model.ranker.slopes, Ranker(model.bank.features).slopes)


def test_routine_retraining_reuses_the_tuning_until_the_data_has_grown(tastes):
    model, _ = tastes
    routine = FitContext(previous=model.fitted, routine=True)
    again = fitted(two_tastes("stars", users=210), "blend", context=routine).findings
    assert (again["tuning"]["reused"], again["weights"]) == (True, model.findings["weights"])
    assert not fitted(two_tastes("stars", users=300), "blend", context=routine).findings["tuning"]["reused"]
    assert not fitted(two_tastes("stars", users=210), "blend", context=replace(routine, routine=False)).findings[
        "tuning"
    ]["reused"]


def test_a_new_item_reaches_those_whom_it_suits_and_speaks_for_its_like(tastes):
    model, state = tastes
    catalog = state.catalog.updated(
        [Item(24, "new", {"kind": "odd", "tags": ["t1"], "price": 1}, version=2)], state.catalog.types
    )
    later = DatasetState.of(catalog, state.user_index, state.policy, state.histories.whole())
    odd, even, fan = (Query.of(interactions([(0, item, "rating", 5)]), state.policy) for item in (1, 0, 24))
    assert (24 in top(model, odd, later), 24 in top(model, even, later), top(model, fan, later, 1)) == (
        True,
        False,
        [1],
    )
    ranked = recommend(model, odd, later, RankingOptions(5, 0, odd.seen))
    totals = [sum(terms.amounts.sum() for terms in each) for each in ranked.explanations()]
    assert totals == pytest.approx([entry.score for entry in ranked], abs=1e-4)


def test_a_user_with_attributes_and_no_history_gets_what_similar_people_like(tastes):
    model, state = tastes
    newcomer = Query.of(interactions([]), state.policy, attributes={"side": "odd"})
    assert {item % 2 for item in top(model, newcomer, state)} == {1}


def test_in_a_hurry_tuning_is_put_off_but_not_dropped(tastes):
    hurried = fitted(tastes[1], "blend", context=FitContext(routine=True, hurried=True))
    later = fitted(tastes[1], "blend", context=FitContext(previous=hurried.fitted, routine=True))
    assert [(m.fitted.metadata["provisional"], m.findings["tuning"]["learned"]) for m in (hurried, later)] == [
        (True, False),
        (False, True),
    ]


def test_one_row_years_after_the_rest_leaves_the_trend_at_the_size_that_it_was_tuned_for(tastes):
    model, state = tastes
    later = state.with_histories([0], interactions([(0, 3, "rating", 5, now())]))
    refitted = fitted(later, "blend", context=FitContext(previous=model.fitted, routine=True))
    before = impersonal(model, state, "trends: long")
    for each in (model, refitted):
        assert impersonal(each, later, "trends: long") == pytest.approx(before, abs=0.2)


def test_it_learns_that_staples_repeat(groceries):
    model, state = groceries
    firsts = [recommend(model, state.query(user), state, RankingOptions(1, now()))[0].item for user in range(60)]
    assert np.mean(np.array(firsts) == np.arange(60) % 6 * 10) > 0.9


def test_a_cart_is_not_drowned_by_the_past(groceries):
    model, state = groceries
    past = [(0, item, "purchase", 1, week * 7 * DAY, week) for week in range(1, 30) for item in (0, 1 + week % 5, 11)]
    query = Query(interactions([*past, (0, 43, "purchase", 1, now(), 0)]), state.policy, now(), posted=1)
    for each in (model, fitted(state, "together")):
        with_cart, without = (top(each, replace(query, posted=posted), state, 8) for posted in (1, 0))
        assert sum(item // 10 == 4 for item in with_cart) >= 4 > sum(item // 10 == 4 for item in without)


def test_a_disliked_item_comes_last_where_seen_items_are_listed(tastes):
    model, state = tastes
    guest = Query.of(
        interactions([(0, item, "rating", 1 if item == 2 else 5) for item in range(0, 12, 2)]), state.policy
    )
    ranked = recommend(model, guest, state, RankingOptions(5, 0, candidates=np.array([0, 2, 4, 14, 16])))
    assert ranked[-1].item == 2
    critic = Query.of(interactions([(0, 2, "rating", 1)]), state.policy)
    assert recommend(model, critic, state, RankingOptions(24, 0))[-1].item == 2


def test_a_row_that_is_dated_ahead_does_not_spoil_a_cart(groceries):
    model, state = groceries
    events = interactions([(0, 1, "purchase", 1, 0, 1), (0, 2, "purchase", 1, 1, 0)])
    events.time[:] = now() + 5 * DAY, now()
    ranked = recommend(model, Query(events, state.policy, now(), posted=1), state, RankingOptions(5, 0))
    totals = [sum(terms.amounts.sum() for terms in each) for each in ranked.explanations()]
    assert totals == pytest.approx([entry.score for entry in ranked], abs=1e-3)


def test_after_one_purchase_the_list_is_of_its_like_and_not_of_everyones_hits():
    random, rows = np.random.default_rng(0), []
    for user in range(300):
        own = 12 * (user % 5) + random.choice(12, 5, replace=False)
        items = random.permutation([*own, *(hit for hit in (60, 61) if random.random() < 0.7)])
        rows += [(user, item, "purchase", 1, (random.integers(30) + 30 * k) * DAY, 0) for k, item in enumerate(items)]
    state = state_of(rows)
    model = fitted(state, "blend")
    for item in range(0, 60, 7):
        guest = Query.of(interactions([(0, item, "purchase", 1, now(), 0)]), state.policy)
        assert {other // 12 for other in top(model, guest, state, 6)} == {item // 12}


def test_with_a_catalog_and_no_rows_a_history_counts():
    state = state_of([], [{"kind": f"k{k % 4}"} for k in range(1200)], {"kind": "category"})
    guest = Query.of(interactions([(0, 3, "purchase", 1)]), state.policy)
    assert [item % 4 for item in top(fitted(state, "blend"), guest, state, 200)] == [3] * 200


def test_an_item_with_hardly_any_rows_gains_nothing_by_it(groceries):
    model, state = groceries
    catalog = state.catalog.updated([Item(60, "adjustment", {}, version=2)], state.catalog.types)
    state = DatasetState.of(catalog, state.user_index, state.policy, state.histories.whole())
    state = state.with_histories([0], interactions([(0, 60, "purchase", 1, 100 * DAY, k) for k in (1, 2, 3)]))
    model = fitted(state, "blend")
    assert not any(60 in top(model, state.query(user), state, 10) for user in range(1, 240))


def test_what_ends_every_invoice_does_not_seem_new():
    lines = [(user, order, item) for user in range(30) for order in range(6) for item in (1 + order, 7 + order, 0)]
    state = state_of([(user, item, "purchase", 1, (user + order * 30) * DAY) for user, order, item in lines])
    lateness = impersonal(fitted(state, "blend"), state, "popularity: late in histories")
    assert lateness[1] < lateness[0] == pytest.approx(0, abs=1e-6) != lateness[6] > 0


@pytest.mark.parametrize(("rating", "is_personal"), [(1, False), (2.7, False), (3, True)])
def test_a_rating_under_the_middle_recommends_nothing(tastes, rating, is_personal):
    model, state = tastes
    guest = Query.of(interactions([(0, 0, "rating", rating)]), state.policy)
    assert (recommend(model, guest, state, RankingOptions(1, 0, guest.seen))[0].source == MODEL) == is_personal


def test_the_kernels_get_no_empty_history_and_no_catalog_that_is_older_than_the_model(groceries):
    model, state = groceries
    older = state_of([(0, 1, "purchase", 1)])
    for query, asked_in in ((state.query(None), state), (older.query(0), older)):
        with pytest.raises(ValueError, match="signals need"):
            model.bank.history(query, asked_in)
