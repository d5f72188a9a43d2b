import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from app.engine.arrays import offsets, sparse
from app.engine.similarity.measures import MEASURES
from app.engine.similarity.vectors import Pairs, Vectors
from tests.support import loops

VALUES = [-2.5, -1, 0, 0.1, 1, 3, 3.5, 5]
shapes = st.tuples(st.integers(2, 6), st.integers(1, 7))
rating_tables = arrays(float, shapes, elements=st.sampled_from([*VALUES, np.nan, np.nan]), fill=st.nothing())
attribute_tables = arrays(float, shapes, elements=st.sampled_from([*VALUES, 0, 0]), fill=st.nothing())
PLAIN = [name for name in MEASURES if name != "adjusted-cosine"]


def vectors(table, layout):
    if layout == "complete":
        return Vectors(csr_array(table), layout)
    rated = ~np.isnan(table)
    return Vectors(sparse(table[rated], np.nonzero(rated)[1], offsets(rated.sum(axis=1)), table.shape[1]), layout)


def values(name, table, layout):
    every = vectors(table, layout)
    return MEASURES[name].values(Pairs(every.rows, every))


def by_loops(name, table, gaps=True):
    return np.array([[loops.compare(name, x, y, gaps) for y in table] for x in table], float)


@pytest.mark.parametrize("name", PLAIN)
@given(table=rating_tables)
def test_on_ratings_it_is_the_definition(name, table):
    np.testing.assert_allclose(values(name, table, "users"), by_loops(name, table), atol=1e-6)


@pytest.mark.parametrize("name", PLAIN)
@given(table=attribute_tables)
def test_on_attributes_it_is_the_definition(name, table):
    np.testing.assert_allclose(values(name, table, "complete"), by_loops(name, table, gaps=False), atol=1e-6)


@given(table=rating_tables)
def test_adjusted_cosine_takes_out_each_users_mean_whichever_side_is_compared(table):
    means = np.nansum(table, axis=1) / np.maximum((~np.isnan(table)).sum(axis=1), 1)
    centered = table - means[:, None]
    np.testing.assert_allclose(values("adjusted-cosine", table, "users"), by_loops("cosine", centered), atol=1e-6)
    np.testing.assert_allclose(values("adjusted-cosine", table.T, "items"), by_loops("cosine", centered.T), atol=1e-6)


@given(table=attribute_tables.filter(lambda table: table.any(axis=1).all()))
def test_adjusted_cosine_of_attributes_takes_out_each_features_mean(table):
    expected = by_loops("cosine", table - table.mean(axis=0), gaps=False)
    np.testing.assert_allclose(values("adjusted-cosine", table, "complete"), expected, atol=1e-6)


@pytest.mark.parametrize("name", MEASURES)
@given(table=rating_tables)
def test_it_is_symmetric_and_the_same_one_row_at_a_time(name, table):
    whole, every = values(name, table, "items"), vectors(table, "items")
    np.testing.assert_allclose(whole, whole.T, atol=1e-9)
    np.testing.assert_allclose(MEASURES[name].values(Pairs(every.row(1), every))[0], whole[1], atol=1e-9)


@given(table=attribute_tables)
def test_pearson_is_the_cosine_of_centered_vectors(table):
    centered = np.round(table - table.mean(axis=1, keepdims=True), 12)
    np.testing.assert_allclose(values("pearson", table, "complete"), values("cosine", centered, "complete"), atol=1e-6)


@given(table=attribute_tables.filter(lambda table: table.any(axis=1).all()))
def test_for_unit_vectors_squared_distance_is_twice_one_less_the_cosine(table):
    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    squared = values("euclidean", unit, "complete") ** 2
    np.testing.assert_allclose(squared, 2 * (1 - values("cosine", unit, "complete")), atol=1e-9)
