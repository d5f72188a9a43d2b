from dataclasses import replace

import numpy as np
import pytest

from app.engine.data.baskets import baskets_of
from app.engine.data.catalog import Item
from app.engine.data.query import Query
from app.engine.fitting import CannotTrain
from app.engine.pipeline import MODEL, RankingOptions, recommend
from app.engine.solvers.complements import complements_first
from app.values import DAY, UNDATED
from tests.support.states import fitted, interactions, state_of

MINUTE = DAY // 1440


def orders(*baskets, day=0, first_user=0):
    """Each by a customer of its own."""
    return [(k, item, "purchase", 1, day * DAY, 1) for k, items in enumerate(baskets, first_user) for item in items]


def titled(rows, *titles):
    return state_of(rows, [{"title": title} for title in titles], {"title": "text"})


def cart(state, *items):
    return Query.of(interactions([(0, item, "purchase", 1) for item in items], 1), state.policy)


def listed(state, *items, model=None):
    options = RankingOptions(10, 0, exclude_seen=True)
    ranked = recommend(model or fitted(state, "together"), cart(state, *items), state, options)
    return [entry.item for entry in ranked if entry.source == MODEL]


def baskets(rows):
    return [np.flatnonzero(row).tolist() for row in baskets_of(state_of(rows)).matrix.toarray()]


def test_five_orders_are_enough():
    teapot, cup, tea, trowel, gloves, twine, postage = range(7)
    kitchen = [[teapot, cup, postage], [teapot, cup, tea], [cup, tea]]
    state = state_of(orders(*kitchen, [trowel, gloves, postage], [trowel, gloves, twine]))
    assert listed(state, teapot)[0] == cup
    assert listed(state, trowel) == [gloves, twine, postage]
    assert listed(state, teapot, cup) == [tea, postage]


def test_events_with_no_order_make_a_basket_of_each_visit():
    minutes = [0, 50, 100, 300, 310, 900]
    rows = [(0, item, "purchase", 1, minute * MINUTE, 0) for item, minute in enumerate(minutes)]
    ordered = [(0, item, "purchase", 1, item * MINUTE, 7) for item in (6, 7)]
    assert baskets([*rows, *ordered, (1, 8, "purchase", 1, 900 * MINUTE, 0)]) == [[0, 1, 2], [6, 7], [3, 4]]


def test_views_ratings_and_returns_are_not_purchases():
    others = [(0, 2, "view", 1), (0, 3, "rating", 5), (0, 4, "dislike", 1), (0, 5, "purchase", -1)]
    assert baskets([(0, 0, "purchase", 1), (0, 1, "purchase", 3), *others]) == [[0, 1]]


def test_views_that_were_sent_as_an_order_count_where_there_is_nothing_stronger():
    assert baskets([(0, 0, "view", 1), (0, 1, "view", 1)]) == [[0, 1]]


@pytest.mark.parametrize(("kind", "time"), [("rating", 0), ("view", 0), ("purchase", UNDATED)])
def test_it_says_what_is_missing(kind, time):
    with pytest.raises(CannotTrain, match="with an `order` or a time"):
        fitted(state_of([(0, item, kind, 1, time, 0) for item in range(3)]), "together")


def test_orders_need_no_time():
    assert listed(state_of([(0, item, "purchase", 1, UNDATED, 1) for item in (0, 1)]), 0) == [1]


def test_recent_and_small_orders_count_for_more():
    earlier = [row for day in range(0, 200, 10) for row in orders([8, 9], day=day, first_user=2 + day)]
    assert listed(state_of([*orders([0, 1]), *earlier, *orders([0, 2], day=200, first_user=1)]), 0) == [2, 1]
    assert listed(state_of(orders([0, 1, 3, 4, 5], [0, 2])), 0)[0] == 2


def test_what_is_in_every_order_is_no_complement():
    state = state_of(orders(*([item, item + 10 + k % 3 * 10, 40] for k in range(30) for item in range(10))))
    assert listed(state, 0)[:3] == [10, 20, 30]


def test_postage_that_comes_with_the_customer_is_no_complement():
    abroad = [(0, item, "purchase", 1, 0, k + 1) for k in range(60) for item in (k % 3, 3 + k % 6, 9)]
    at_home = orders(*[[10, 11]] * 200, first_user=1)
    assert listed(state_of([*abroad, *at_home]), 0) == [3, 6, 9]


def test_other_colors_do_not_crowd_out_a_complement():
    titles = [f"{color} bakelite alarm clock" for color in ("red", "blue", "green", "pink", "ivory", "black")]
    titles += ["battery", *(f"{color} thing{k}" for k in range(30) for color in ("red blue green", "pink ivory black"))]
    others = [[item, item + 1] for item in range(7, 66)] * 3
    rows = orders(*[[0, item] for item in range(1, 6)] * 6, *[[0, 6]] * 5, *others)
    assert listed(state_of(rows), 0).index(6) == 5
    assert listed(titled(rows, *titles), 0).index(6) == 0


def test_look_alikes_go_last_among_the_best_ten_and_stay_ahead_of_the_rest():
    scores, likeness = np.arange(14, 0, -1.0), np.array([1, 0, 1] + [0] * 11)
    moved = scores * complements_first(scores, likeness, np.arange(14))
    assert np.argsort(-moved).tolist() == [1, 3, 4, 5, 6, 7, 8, 9, 0, 2, 10, 11, 12, 13]


def test_an_item_that_is_newer_than_the_model_borrows_from_its_look_alikes():
    state = titled(orders(*[[0, 1], [2, 3]] * 12), "blue teapot", "saucer", "trowel", "gloves")
    model = fitted(state, "together")
    new = [Item(4, "like", {"title": "red teapot"}, version=2), Item(5, "unlike", {"title": "kite"}, version=2)]
    later = replace(state, catalog=state.catalog.updated(new, state.catalog.types))
    assert model.scorer(cart(later, 4), later).items.tolist() == [1]
    assert model.scorer(cart(later, 5), later).items.tolist() == []
    [[terms]] = model.explain(cart(later, 2, 4), later, np.array([1]))
    assert terms.ids[terms.amounts > 0].tolist() == [4]


def test_neighbors_are_the_scores_for_a_cart_of_one_with_the_orders_shared():
    state = state_of(orders([0, 1], [0, 1, 2], [0, 1], [3, 4]))
    model = fitted(state, "together")
    similarities = model.similar_items(0, state, whole=False)
    assert similarities.scores == pytest.approx(np.nan_to_num(model.score_all(cart(state, 0), state)))
    assert similarities.overlap.tolist() == [0, 3, 1, 0, 0]
