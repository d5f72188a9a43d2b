from dataclasses import replace

import numpy as np
import pytest

from app.engine.data.interests import stated_interests
from app.engine.data.query import Query
from app.engine.pipeline import RankingOptions, recommend
from app.engine.segments import best_segments
from tests.support.states import fitted, interactions, shop, state_of

ITEMS = [
    {"genres": ["Horror"], "brand": "Apple", "country": "France", "gender": "F", "tags": ["writer", "dark", "7"]},
    {
        "genres": ["Comedy"],
        "brand": "Nike",
        "country": "Peru",
        "gender": "M",
        "tags": ["horror"],
        "allergens": ["nuts"],
    },
    {"genres": ["Horror"], "\u30b8\u30e3\u30f3\u30eb": "x"},
]
TYPES = {name: "tags" if isinstance(value, list) else "category" for item in ITEMS for name, value in item.items()}
STATE = state_of([], [item | {"origin": "earth"} for item in ITEMS], TYPES | {"origin": "category"})


@pytest.mark.parametrize(
    ("attributes", "features"),
    [
        ({"genres": ["horror", "Western"]}, ["genres=Horror"]),
        ({"genre": "Horror, comedy"}, ["genres=Horror", "genres=Comedy"]),
        ({"favoriteGenres": ["Comedy"], "preferred_brand": "NIKE"}, ["genres=Comedy", "brand=Nike"]),
        ({"interests": ["horror", "Nike", "France"]}, ["genres=Horror", "brand=Nike"]),
        ({"categories": ["Comedy"]}, ["genres=Comedy"]),
        ({"favorite_countries": ["Peru"]}, ["country=Peru"]),
        ({"\u30b8\u30e3\u30f3\u30eb": "x"}, ["\u30b8\u30e3\u30f3\u30eb=x"]),
        ({"country": "France", "gender": "F", "occupation": "writer", "age": 7, "name": "Nike", "theme": "dark"}, []),
        ({"disliked_genres": ["Horror"], "least_favorite_genre": "Comedy", "allergens": ["nuts"]}, []),
        ({"device_brand": "Apple", "favorite_fruit": "Apple", "favorites": ["7"], "genres": [0.5]}, []),
        ({"favorite_origin": "earth"}, []),
    ],
)
def test_which_attributes_state_an_interest(attributes, features):
    query = replace(STATE.query(None), attributes=attributes)
    assert [interest.feature for interest in stated_interests(query, STATE)] == features


def query_with(state, items, attributes=None):
    return Query.of(interactions([(0, item, "purchase", 1) for item in items]), state.policy, None, attributes)


@pytest.mark.parametrize("is_trained", [True, False])
def test_interests_fade_as_a_history_grows_and_their_reasons_add_up(is_trained):
    state, counts = shop(aisles=12), []
    model = fitted(state, "blend", time_budget_seconds=0) if is_trained else None
    for length in (0, 1, 3, 10, 30):
        plain, stated = (
            recommend(model, query_with(state, range(length), given), state, RankingOptions(10, 0, exclude_seen=True))
            for given in ({}, {"aisles": ["A11"]})
        )
        assert len({entry.item for entry in stated}) == 10
        counts.append(sum(entry.item >= 110 for entry in stated))
        for entry, explanation in zip(stated, stated.explanations(), strict=True):
            assert sum(terms.amounts.sum() for terms in explanation) == pytest.approx(entry.score, abs=1e-4)
    assert np.all(np.array(counts[:4]) >= [10, 8, 5, 2])
    assert counts[0] > counts[1] > counts[2] > counts[3]
    assert stated == plain


def test_a_segment_wins_by_more_than_its_usual_share_but_not_by_one_stray_click():
    kinds = ["drama"] * 60 + ["comedy"] * 30 + ["horror"] * 10 + ["odd"]
    rows = [(user, item, "purchase", 1) for user in range(20) for item in range(user % 2, 100, 2)]
    state = state_of(rows, [{"kind": kind} for kind in kinds], {"kind": "category"})

    def order(items):
        return best_segments(None, query_with(state, items), state, "kind", RankingOptions(4, 0)).values

    assert order([]) == order([*range(6), 60, 61, 62, 90, 100]) == ["drama", "comedy", "horror", "odd"]
    assert order([*range(8), *range(90, 97)])[0] == "horror"
