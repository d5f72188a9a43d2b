import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.engine.fitting import FitContext, GivenFactors
from tests.support.states import fitted, random_ratings, state_of_matrix, two_tastes


@pytest.mark.parametrize(("users", "items"), [(14, 9), (9, 14), (330, 310)])
def test_it_is_the_truncated_svd_with_fixed_signs(users, items):
    table = random_ratings(1, users, items, density=0.6 if users < 100 else 0.05)
    state = state_of_matrix(table)
    model = fitted(state, "svd", "textbook", factors=4)
    left, sigma, right = np.linalg.svd(np.nan_to_num(table), full_matrices=False)
    signs = np.sign(right[np.arange(4), np.abs(right[:4]).argmax(axis=1)])
    np.testing.assert_allclose(model.sigma, sigma[:4])
    np.testing.assert_allclose(model.items, right[:4].T * signs, atol=1e-7)
    np.testing.assert_allclose(model.everyones_factors(state)[0], left[:, :4] * signs, atol=1e-7)
    np.testing.assert_allclose(model.score_all(state.query(2), state), left[2, :4] * sigma[:4] @ right[:4], atol=1e-7)


def test_with_every_factor_and_the_baseline_it_restores_the_ratings():
    table = random_ratings(2, 5, 8)
    state = state_of_matrix(table)
    model, query = fitted(state, "svd", center="baseline", factors=50), state.query(0)
    assert len(model.sigma) == 5
    expected = query.evidence.rating.clip(*state.policy.scale)
    np.testing.assert_allclose(model.predict(query, state, query.evidence.item)[1], expected, atol=1e-6)


def test_the_number_of_factors_follows_the_data():
    assert fitted(two_tastes("stars", users=200), "svd").chosen["factors"] <= 4


@given(st.integers(0, 1000), st.integers(1, 5), st.booleans())
def test_folded_and_explicit_factors_score_alike_for_given_and_for_other_users(seed, factors, folded):
    state = state_of_matrix(random_ratings(seed))
    svd = fitted(state, "svd", "textbook", factors=factors)
    scale = np.sqrt(svd.sigma) if folded else 1
    given_factors = GivenFactors(
        np.arange(11), svd.items * scale, np.arange(3), svd.everyones_factors(state)[0][:3] * scale
    )
    model = fitted(
        state,
        "imported",
        context=FitContext(given=given_factors),
        singular_values=None if folded else svd.sigma.tolist(),
    )
    for user in (1, 7):
        query = state.query(user)
        np.testing.assert_allclose(model.score_all(query, state), svd.score_all(query, state), atol=1e-7)
