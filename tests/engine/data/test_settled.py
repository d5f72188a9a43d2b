"""What is kept across writes answers as if it had been worked out afresh."""

from dataclasses import replace

import numpy as np
import pytest

from app.engine.audience import likely_users
from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.marks import items_marked
from app.engine.data.products import Products
from app.engine.data.settled import settled
from app.engine.data.state import DatasetState
from app.engine.data.statistics import statistics_of
from app.engine.data.stored_users import StoredUsers
from app.engine.models.plain_vectors import plain_vectors
from app.engine.search.browsing import find_users
from app.engine.similarity.measures import MEASURES
from app.engine.similarity.similarities import plain_similarities
from app.engine.similarity.vectors import Vectors
from app.values import DAY
from tests.support.states import fitted, interactions, state_of

TYPES = {"genre": "category"}


def history(random, user, items):
    chosen = random.permutation(items)[: random.integers(6)].tolist()
    kinds = random.choice(["rating", "rating", "rating", "view"], len(chosen))
    values = [random.choice([0, 0.1, 3, 5]) if kind == "rating" else 1 for kind in kinds]
    return [(user, *row, int(random.integers(90 * DAY))) for row in zip(chosen, kinds, values, strict=True)]


@pytest.fixture
def states():
    """A dataset, and the same after each of some writes, of which a few bring a new user or a new item."""
    random = np.random.default_rng(0)
    rows = [row for user in range(12) for row in history(random, user, 14)]
    states = [state_of(rows, [{"genre": f"g{k % 3}"} for k in range(14)], TYPES, people=[{}] * 12)]
    for step in range(8):
        state, user = states[-1], int(random.integers(12))
        state = replace(state, user_index=state.user_index.copy())
        if step % 3 == 2:
            item, user = len(state.catalog), len(state.user_index)
            state = replace(state, catalog=state.catalog.updated([Item(item, f"i{item}", {"genre": "g0"})], TYPES))
            state.user_index.update([User(user, f"u{user}", {})], {})
        states.append(state.with_histories([user], interactions(history(random, 0, len(state.catalog)), 1)))
    return states


def afresh(state):
    return DatasetState.of(state.catalog, state.user_index, state.policy, state.histories.whole().copy())


def assert_same(found, expected):
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-9)
    np.testing.assert_array_equal(found.overlap, expected.overlap)


def test_a_value_is_made_once_and_names_the_users_who_changed_since(states):
    assert settled(states[0], "key", lambda: "first", len).value == "first"
    value, _, changed = settled(states[-1], "key", lambda: "second", len)
    assert (value, changed.tolist()) == ("first", sorted(states[-1].histories.changed))
    assert settled(afresh(states[-1]), "key", lambda: "second", len).value == "second"


@pytest.mark.parametrize("side", ["users", "items"])
def test_plain_measures(states, side):
    for state in (states[1], states[4], states[-1], states[0]):
        kept, matrix = plain_vectors(state, side, "ratings"), state.matrix("ratings")
        whole = Vectors(matrix if side == "users" else matrix.T.tocsr(), side)
        for name in MEASURES:
            for k in (*range(0, len(whole), 4), len(whole) - 1):
                found, expected = (plain_similarities(name, each.row(k), each) for each in (kept, whole))
                assert_same(
                    replace(found, scores=found.scores[: len(whole)], overlap=found.overlap[: len(whole)]), expected
                )


def test_statistics_and_audience(states):
    for state in states:
        weights, fresh = np.linspace(0.1, 1, len(state.catalog)), afresh(state)
        assert statistics_of(state) == statistics_of(fresh)
        assert likely_users(state, 3, weights, 5, False) == likely_users(fresh, 3, weights, 5, False)


@pytest.mark.parametrize("algorithm", ["svd", "content"])
def test_a_models_similar_users(states, algorithm):
    model, other = fitted(states[0], algorithm), fitted(states[0], algorithm)
    for state in states:
        assert_same(model.similar_users(state.query(1), state), other.similar_users(state.query(1), afresh(state)))


def test_users_are_found_in_a_snapshot_and_among_those_changed_since():
    people = [User(0, "Ann", {}), User(1, None, {}), User(2, "x", {"title": "Joanna STRAßE"}), User(3, "anna", {})]
    index = UserIndex(StoredUsers.empty().updated(people))

    def found(text, start=0):
        return [user.key for _, user in find_users(index, text, start)]

    assert (found("ANN"), found("ann", 1), found("strasse x"), found("none")) == (
        ["Ann", "x", "anna"],
        ["x", "anna"],
        ["x"],
        [],
    )
    index.update([User(0, None, {}, True), User(2, "x", {}), User(4, "hannah", {})], {})
    assert (found("ann"), found("ann", 4), found("ann", 9)) == (["anna", "hannah"], ["hannah"], [])


def test_items_are_found_by_their_marks_as_the_catalog_grows():
    small = Catalog().updated([Item(k, f"i{k}", {}) for k in range(300)], {})
    large = small.updated([Item(k, f"i{k}", {}) for k in range(300, 310)], {})
    marks = large.marks[[5, 299, 305]].tobytes() + b"other"
    assert [sorted(items_marked(catalog, marks)) for catalog in (small, large)] == [[5, 299], [5, 299, 305]]


def test_a_product_is_there_while_any_variant_is():
    products = Products("parent", np.arange(100, dtype=np.int32) // 2 * 2, np.zeros(100))
    there = ~np.isin(np.arange(100), [0, 3, 4, 5])
    assert np.flatnonzero(products.with_any(there)).tolist() == [0, 2, *range(6, 100, 2)]
