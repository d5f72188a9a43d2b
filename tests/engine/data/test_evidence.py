import numpy as np
import pytest

from app.engine.data.evidence import Evidence
from app.engine.data.policy import EventRule, Policy, Scale
from app.engine.data.query import Query
from tests.support.states import TYPES, interactions

STARS = Policy(Scale(1, 5), TYPES)


def strength(*events, policy=STARS):
    return Evidence.of(interactions([(0, 7, *event) for event in events]), policy).strength.tolist()


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([("rating", 5)], [1]),
        ([("rating", 1)], [-1]),
        ([("rating", 3)], [1 / 6]),
        ([("purchase", 1)], [1]),
        ([("purchase", 4), ("purchase", 6)], [1 + np.log(10) / 4]),
        ([("purchase", 2), ("purchase", -3)], [-1]),
        ([("view", 1)], [0.25]),
        ([("impression", 1)], []),
        ([("purchase", 1), ("rating", 1)], [-1]),
        ([("rating", 5), ("dislike", 1)], [-1]),
        ([("dislike", 1), ("view", 50)], [-1]),
        ([("dislike", 1), ("purchase", 1)], [1]),
    ],
)
def test_the_strength_of_a_users_rows_on_one_item(events, expected):
    assert strength(*events) == pytest.approx(expected)


def test_a_dataset_can_give_a_type_its_own_weight():
    assert strength(("view", 1), policy=Policy(Scale(1, 5), TYPES, {"view": EventRule(weight=2)})) == [2]


def test_items_are_in_the_order_last_touched_and_impressions_are_not_seen():
    rows = [(0, 1, "view", 1), (0, 2, "view", 1), (0, 3, "impression", 1), (0, 1, "purchase", 1)]
    query = Query.of(interactions(rows), STARS)
    assert (query.evidence.item.tolist(), set(query.seen)) == ([2, 1], {1, 2})


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([4, 5], (1, 5)),
        ([3] * 500, (1, 5)),
        ([1, -1], (-1, 1)),
        ([1, 1], (0, 1)),
        ([0.5, 4], (0.5, 5)),
        ([2, 9, 10], (1, 10)),
        ([1, 2, 3, 4, 5] * 400 + [50], (1, 5)),
    ],
)
def test_the_inferred_scale(ratings, scale):
    assert Scale.inferred(np.array(ratings, float)) == scale
