from dataclasses import replace

import numpy as np
import pytest

from app.engine.blend.signals import FACTS
from app.engine.data.catalog import Item
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext
from app.engine.pipeline import MODEL, RankingOptions, recommend
from app.values import DAY, now
from tests.support.states import fitted, interactions, state_of, two_tastes


def top(model, query, state, n=5):
    return [
        pick.item for pick in recommend(model, query, state, RankingOptions(n, 0, query.seen)) if pick.source == MODEL
    ]


@pytest.fixture(scope="module")
def tastes():
    state = two_tastes("stars", users=200)
    return fitted(state, "blend"), state


def test_where_order_is_everything_it_learns_to_follow_it():
    state = state_of([(user, (user * 7 + step) % 60, "purchase", 1) for user in range(200) for step in range(10)])
    model = fitted(state, "blend")
    figures = model.findings["held_out"]["ndcg"]
    assert figures["blend"]["low"] > figures["ease"]["high"]
    walker = Query.of(interactions([(0, item, "purchase", 1) for item in range(20, 28)]), state.policy)
    assert top(model, walker, state, 2) == [28, 29]


def test_with_too_little_data_or_no_time_the_weights_are_fixed(tastes):
    for model, cause in [
        (fitted(two_tastes("stars"), "blend"), "too few"),
        (fitted(tastes[1], "blend", time_budget_seconds=0), "budget"),
    ]:
        assert (model.findings["held_out"], cause in model.findings["tuning"]["fixed_because"]) == (None, True)
        assert model.findings["weights"]["signals"]["ease"]["forms"]["strength"] == 2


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
    [terms] = model.explain(odd, later, np.array([24]))[0]
    assert (terms.kind, terms.amounts.sum()) == ("feature", pytest.approx(model.score_all(odd, later)[24]))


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
    before = model.signals.facts(state)[-1]
    assert before.min() > 1
    for each in (model, refitted):
        assert each.signals.facts(later)[-1] == pytest.approx(before, abs=0.2)


def test_what_ends_every_invoice_does_not_seem_new():
    lines = [(user, order, item) for user in range(30) for order in range(6) for item in (1 + order, 7 + order, 0)]
    state = state_of([(user, item, "purchase", 1, (user + order * 30) * DAY) for user, order, item in lines])
    lateness = fitted(state, "blend").signals.facts(state)[FACTS.index("late-in-histories")]
    assert lateness[1] < lateness[0] == pytest.approx(0, abs=1e-6) != lateness[6] > 0


@pytest.mark.parametrize(("rating", "is_personal"), [(1, False), (2.7, False), (3, True)])
def test_a_rating_under_the_middle_recommends_nothing(tastes, rating, is_personal):
    model, state = tastes
    guest = Query.of(interactions([(0, 0, "rating", rating)]), state.policy)
    assert (recommend(model, guest, state, RankingOptions(1, 0, guest.seen))[0].source == MODEL) == is_personal
