"""Both neighborhood models, against plain loops over their definitions on random ratings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import loops
from tests.support.states import fitted, random_ratings, state_of_matrix

shared = {
    "measure": st.sampled_from(["cosine", "pearson", "jaccard", "dot", "euclidean", "chebyshev"]),
    "min_overlap": st.integers(1, 4),
    "shrinkage": st.sampled_from([0, 3]),
    "center": st.sampled_from(["none", "mean"]),
}
user_params = st.fixed_dictionaries(
    shared | {"k": st.integers(1, 6), "neighborhood": st.sampled_from(["fixed", "per-item"])}
)
item_params = st.fixed_dictionaries(
    shared
    | {
        "k": st.none() | st.integers(1, 6),
        "neighborhood": st.sampled_from(["fixed", "per-user"]),
        "include_self": st.booleans(),
    }
)


def by_loops(table, own, column, params):
    """The rating of row `own` in `column`, from the other rows. For item-item, the table is transposed."""
    weighed = []
    for other, row in enumerate(table):
        overlap = int((~np.isnan(table[own] + row)).sum())
        value = loops.compare(params["measure"], table[own], row)
        if value is not None and overlap >= params["min_overlap"]:
            weight = 1 / (1 + value) if params["measure"] in ("euclidean", "chebyshev") else value
            weighed.append((round(weight * overlap / (overlap + params["shrinkage"]), 10), overlap, other))
    ranked = sorted((entry for entry in weighed if entry[0] > 0), key=lambda entry: (-entry[0], -entry[1], entry[2]))
    others, itself = (
        [e for e in ranked if e[2] != own],
        [e for e in ranked if e[2] == own and params.get("include_self")],
    )
    if params["neighborhood"] != "fixed":
        others = [entry for entry in others if not np.isnan(table[entry[2], column])]
    voters = [(w, other) for w, _, other in itself + others[: params["k"]] if not np.isnan(table[other, column])]
    if not voters:
        return np.nan
    center = (lambda row: np.nanmean(table[row])) if params["center"] == "mean" else (lambda row: 0)
    return center(own) + sum(w * (table[other, column] - center(other)) for w, other in voters) / sum(
        w for w, _ in voters
    )


@settings(max_examples=80)
@given(st.integers(0, 1000), user_params)
def test_user_user(seed, params):
    table = random_ratings(seed)
    state = state_of_matrix(table)
    model, query = fitted(state, "user-knn", "textbook", **params), state.query(1)
    expected = [by_loops(table, 1, item, params) for item in range(table.shape[1])]
    np.testing.assert_allclose(model.score_all(query, state), expected, atol=1e-7)
    np.testing.assert_allclose(model.predict(query, state, np.array([4, 2]))[1], [expected[4], expected[2]], atol=1e-7)
    model.nearest = None
    np.testing.assert_allclose(model.score_all(query, state), expected, atol=1e-7)


@settings(max_examples=80)
@given(st.integers(0, 1000), item_params)
def test_item_item(seed, params):
    table = random_ratings(seed)
    state = state_of_matrix(table)
    expected = [by_loops(table.T, item, 1, params) for item in range(table.shape[1])]
    np.testing.assert_allclose(
        fitted(state, "item-knn", "textbook", **params).score_all(state.query(1), state), expected, atol=1e-7
    )


def test_a_user_who_has_changed_gets_new_neighbors():
    table = random_ratings(3)
    state = state_of_matrix(table)
    model = fitted(state, "user-knn", k=1)
    changed = replace(state.query(2), user=1)
    assert {int(terms.ids[0]) for [terms] in model.explain(changed, state, changed.evidence.item)} == {2}


def test_similarities_are_the_same_in_small_chunks(monkeypatch):
    state = state_of_matrix(random_ratings(5))
    # A measure that is not compiled, since only those go in chunks.
    whole = fitted(state, "item-knn", k=4, measure="euclidean").nearest.toarray()
    monkeypatch.setattr("app.engine.similarity.nearest.CELLS_AT_ONCE", 25)
    assert fitted(state, "item-knn", k=4, measure="euclidean").nearest.toarray() == pytest.approx(whole)
