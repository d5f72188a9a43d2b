from dataclasses import replace

import numpy as np
import pytest

from app.engine.data.products import Products
from app.engine.rerank.interleave import team_draft
from app.engine.rerank.ranked import RankedList, ScoredItem
from tests.support.states import state_of

STATE = state_of([], [{"group": f"g{k // 2}"} for k in range(20)], {"group": "category"})


def draft(a, b, n, seed, state=STATE):
    lists = (RankedList(ScoredItem(int(item), 0, "model", 0) for item in own) for own in (a, b))
    mixed, teams = team_draft(*lists, n, seed, state)
    return [entry.item for entry in mixed], teams


def test_a_place_goes_to_a_teams_best_item_and_has_no_team_where_they_agree():
    random = np.random.default_rng(0)
    for seed in range(300):
        lists = [random.permutation(6)[: random.integers(7)].tolist() for _ in "ab"]
        items, teams = draft(*lists, 5, seed)
        assert (items, teams) == draft(*lists, 5, seed)
        assert len(set(items)) == len(items) == min(5, len({*lists[0], *lists[1]}))
        for place, (item, team) in enumerate(zip(items, teams, strict=True)):
            wanted = [next((each for each in own if each not in items[:place]), None) for own in lists]
            assert {item} == set(wanted) - {None} if team is None else item == wanted[team] != wanted[1 - team]


def test_lists_with_nothing_in_common_share_the_places_equally():
    assert {sum(draft(range(10), range(10, 20), 10, seed)[1]) for seed in range(20)} == {5}


def test_no_product_comes_twice():
    state = replace(STATE, products=Products.of(STATE.catalog, "group"))
    items, teams = draft([0, 2, 4], [1, 5, 3], 6, 0, state)
    assert sorted(item // 2 for item in items) == [0, 1, 2] and teams[0] is None


@pytest.mark.parametrize("b", [[1, 2, 3, 4, 5, 0], [9, 0, 1, 2, 3, 4], [5, 4, 3, 2, 1, 0], [1, 7]])
def test_simulated_clicks_that_depend_only_on_the_place_favor_neither_team(b):
    random, leads = np.random.default_rng(1), []
    for seed in range(3000):
        signs = np.array([{0: 1, 1: -1, None: 0}[team] for team in draft(range(6), b, 6, seed)[1]])
        leads.append(signs @ (random.random(6) < 0.9 / np.arange(1, 7)))
    assert abs(np.mean(leads)) < 3 * np.std(leads) / np.sqrt(len(leads))


def test_simulated_clicks_on_better_items_favor_their_team():
    random, clicks = np.random.default_rng(2), {0: 0, 1: 0, None: 0}
    for seed in range(1000):
        for place, (item, team) in enumerate(zip(*draft(range(6), range(5, -1, -1), 6, seed), strict=True)):
            clicks[team] += random.random() < (0.6 - 0.1 * item) / (place + 1)
    assert clicks[0] > 1.5 * clicks[1]
