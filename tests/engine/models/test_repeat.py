import numpy as np
import pytest

from app.engine.pipeline import MODEL, RankingOptions, recommend
from app.values import DAY
from tests.support.states import fitted, state_of


def bought(*orders, user=0):
    return [(user, item, "purchase", 1, k * DAY, k) for k, items in enumerate(orders, 1) for item in items]


def test_the_score_is_the_decayed_share_of_orders():
    state = state_of(bought([0, 1], [0, 2], [0]), items=4)
    model = fitted(state, "repeat", half_life_orders=1, item_exponent=0)
    expected = np.array([1.75, 0.25, 0.5, np.nan]) / 2.75
    assert model.score_all(state.query(0), state) == pytest.approx(expected, nan_ok=True)


def test_it_lists_what_was_had_with_what_others_repeat_first_and_no_returns():
    others = [row for user in range(1, 30) for row in bought([0, 1], [1], [1], user=user)]
    state = state_of([*bought([0, 1, 2]), (0, 2, "dislike", 1, 9 * DAY, 0), *others])
    ranked = recommend(fitted(state, "repeat"), state.query(0), state, RankingOptions(3, 0, exclude_seen=True))
    assert [(entry.item, entry.source) for entry in ranked] == [(1, MODEL), (0, MODEL)]
