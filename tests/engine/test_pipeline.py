import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.catalog import Catalog, Item, UserIndex
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.pipeline import RankingOptions, Source, rank, recommend, recommend_many
from app.engine.scoring import ExhaustiveScorer
from tests.support.states import fitted, two_tastes

SIZE, NOW = 12, 100
scores = st.lists(st.sampled_from([np.nan, -1.0, 0.0, 0.5, 2.0]), min_size=SIZE - 3, max_size=SIZE)
some_items = st.lists(st.integers(0, SIZE - 1), max_size=SIZE)
times = st.sampled_from([None, None, None, NOW - 1, NOW, NOW + 1])
rarely = st.sampled_from([False] * 5 + [True])
states = st.lists(st.tuples(rarely, rarely, rarely, times, times), min_size=SIZE, max_size=SIZE)


@settings(max_examples=200)
@given(states, st.lists(scores, min_size=1, max_size=3), st.integers(1, 15), some_items, st.none() | some_items)
def test_a_list_is_the_best_eligible_items_of_each_source_in_turn(states, sources, n, excluded, candidates):
    items = [Item(k, str(k), {}, *state) for k, state in enumerate(states)]
    ranking = RankingOptions(n, NOW, np.array(excluded, int), None if candidates is None else np.array(candidates, int))
    state = DatasetState.of(Catalog().updated(items, {}), UserIndex(), Policy(Scale(1, 5)), Interactions.empty())
    entries = rank([Source(str(k), ExhaustiveScorer(np.array(s))) for k, s in enumerate(sources)], state, ranking)

    eligible = [
        item.position
        for item in items
        if not (item.hidden or item.withdrawn or item.deleted or item.position in excluded)
        and (item.available_from or 0) <= NOW < (item.expires_at or NOW + 1)
        and (candidates is None or item.position in candidates)
    ]
    expected = {}
    for name, source in enumerate(sources):
        scored = [item for item in eligible if item < len(source) and not np.isnan(source[item])]
        for item in sorted(scored, key=lambda item: (-source[item], item)):
            expected.setdefault(item, (item, source[item], str(name), source[item]))
    assert [(entry.item, entry.score, entry.source, entry.unboosted) for entry in entries] == list(expected.values())[
        :n
    ]


@pytest.mark.parametrize(
    ("algorithm", "given"),
    [
        ("blend", {}),
        ("als", {}),
        ("als", {"exclude_seen": False, "pinned": np.array([5, 8])}),
        ("als", {"n": 60}),
        ("svd", {}),
        ("svd", {"exclude_seen": False, "pinned": np.array([5, 8])}),
        ("svd", {"n": 60}),
        ("svd", {"allowed": np.zeros(70, bool)}),
        ("als", {"allowed": np.arange(70) % 9 == 0}),
        ("als", {"allowed": np.zeros(70, bool)}),
    ],
)
def test_many_lists_at_once_are_those_that_each_query_gets_alone(algorithm, given):
    state, usual = two_tastes("mixed", users=140, items=70), {"n": 4, "excluded": np.array([2]), "exclude_seen": True}
    model, options = fitted(state, algorithm), RankingOptions(now=NOW, **usual | given)
    queries = [state.query(user) for user in (None, *range(140))]
    for query, entries in zip(queries, recommend_many(model, queries, state, options), strict=True):
        expected = recommend(model, query, state, options)
        assert [(entry.item, entry.source) for entry in entries] == [(entry.item, entry.source) for entry in expected]
        assert [entry.score for entry in entries] == pytest.approx([entry.score for entry in expected], abs=1e-4)
