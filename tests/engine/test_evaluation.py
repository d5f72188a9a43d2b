import numpy as np
import pytest
from scipy.stats import ttest_rel

from app.engine.data.interactions import Interactions
from app.engine.evaluation.comparison import compare
from app.engine.evaluation.splits import rows_after


def test_an_order_that_spans_the_cut_is_held_out_whole():
    """Both users have an order 7, and only the first user's reaches the cut."""
    user, time, order = np.array([(0, 1, 0), (0, 2, 7), (0, 3, -4), (0, 5, 7), (1, 2, 7), (1, 4, 0), (1, 6, 0)]).T
    columns = {"item": np.arange(7), "type": np.ones(7), "value": np.ones(7), "time": time, "order": order}
    assert np.flatnonzero(rows_after(Interactions.of(user, 2, columns), 5)).tolist() == [1, 3, 6]


def test_a_small_steady_lead_is_real_though_users_differ_widely():
    random = np.random.default_rng(0)
    users = random.random(200)
    ndcg = {"behind": users - random.normal(0.01, 0.01, 200), "ahead": users, "noisy": random.permutation(users) - 0.01}
    comparison = compare(ndcg)
    for name, difference in comparison["differences"].items():
        interval = ttest_rel(ndcg[name], users).confidence_interval(1 - 0.05 / 3)
        assert (difference["low"], difference["high"]) == pytest.approx(tuple(interval))
    assert comparison["summary"] == (
        "ahead has the highest nDCG. Its lead over behind is real. Its lead over noisy could be chance."
    )


def test_among_equally_good_models_a_difference_is_rarely_called_real():
    random = np.random.default_rng(0)
    trials = (compare(dict(zip("abcdefgh", random.random((8, 100)), strict=True))) for _ in range(400))
    assert np.mean([any(each["real"] for each in trial["differences"].values()) for trial in trials]) <= 0.05


@pytest.mark.parametrize(("users", "real"), [(1, False), (5, False), (6, True)])
def test_a_few_users_who_agree_prove_nothing(users, real):
    difference = compare({"a": np.ones(users), "b": np.zeros(users)})["differences"]["b"]
    assert (difference["value"], difference["real"], difference["high"] is not None) == (-1, real, real)
