"""No few odd rows move what is inferred from the data."""

import numpy as np
import pytest

from app.engine.data.interactions import Interactions
from app.engine.data.policy import Scale
from app.engine.data.state import DatasetState
from app.engine.data.statistics import statistics_of
from app.engine.data.trends import turnover
from app.engine.predict import predict
from app.values import DAY, as_time
from tests.support.states import fitted, state_of

STARS = np.repeat([1, 2, 3, 4, 5], [20, 40, 100, 140, 100])
SCALES = {
    (1, 5): STARS,
    (0.5, 5): np.repeat(np.arange(1, 11) / 2, [14, 28, 18, 75, 55, 200, 130, 270, 85, 130]),
    (0, 5): np.repeat(np.arange(6), [12, 20, 40, 100, 140, 100]),
    (1, 7): np.repeat(np.arange(1, 8), [20, 40, 80, 100, 80, 40, 20]),
    (1, 10): np.repeat(np.arange(1, 11), [2, 3, 6, 9, 50, 40, 80, 100, 70, 80]),
    (0, 100): np.tile(np.arange(101), 4),
    (-10, 10): np.round(np.linspace(-10, 10, 1000), 2),
    (0, 1): np.repeat([0, 1], [12, 388]),
    (-1, 1): np.repeat([-1, 1], [12, 388]),
}


@pytest.mark.parametrize("scale", SCALES, ids=str)
@pytest.mark.parametrize("odd", [[], [450], [999] * 20, [-1e12, 1e12], [-500] * 5, [220, 330, 440, 550]], ids=str)
def test_the_scale_is_that_of_the_bulk(scale, odd):
    assert Scale.inferred(np.append(SCALES[scale], odd).astype(float)) == scale


@pytest.mark.parametrize("odd", [[45], [6], [10], [0], [-1], [-1] * 15, [5.5, 0.5], [99] * 30], ids=str)
def test_a_near_miss_does_not_move_it_either(odd):
    assert Scale.inferred(np.append(STARS, odd).astype(float)) == (1, 5)


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([4], (1, 5)),
        ([3, 8], (1, 8)),
        ([4, 5, 3, 4, 45], (1, 5)),
        ([7, 8, 8, 9, 10, 3], (1, 10)),
        ([1] * 9 + [-1], (-1, 1)),
    ],
)
def test_the_scale_of_a_few_ratings(ratings, scale):
    assert Scale.inferred(np.array(ratings, float)) == scale


@pytest.mark.parametrize("algorithm", ["item-knn", "svd", "biased-mf", "blend"])
def test_one_absurd_rating_leaves_the_others_predictions_about_as_they_were(algorithm):
    random = np.random.default_rng(0)
    rows = [
        (k // 10, (k // 10 + 2 * (k % 10)) % 23, "rating", stars) for k, stars in enumerate(random.permutation(STARS))
    ]

    def predictions(rows):
        state = state_of(rows)
        return np.array(
            [each.rating for each in predict(fitted(state, algorithm), state.query(0), state, np.arange(23), False)]
        )

    assert np.abs(predictions([*rows, (40, 1, "rating", 1e12)]) - predictions(rows)).mean() < 0.15


@pytest.mark.parametrize("days", [10, 365, 20 * 365])
@pytest.mark.parametrize("strays", ["zero", "seconds for milliseconds", "scattered", "year 1"])
def test_stray_dates_do_not_move_the_half_life_or_the_activity_chart(days, strays):
    random, count = np.random.default_rng(0), 20_000
    item = random.integers(200, size=count)
    time = as_time("2025-01-01") - ((1 - item / 250 - random.random(count) / 5) * days * DAY).astype(int)
    odd = {
        "zero": 0,
        "seconds for milliseconds": time // 1000,
        "scattered": random.integers(
            time.min() - 300 * days * DAY // (1 + days // 100), time.min() - 2 * days * DAY, count
        ),
        "year 1": as_time("0001-01-02"),
    }[strays]
    spoiled = np.where(random.random(count) < 0.05, odd, time)

    empty = state_of([], items=200)

    def rows(time):
        columns = {"item": item, "type": 0 * item, "value": 0 * item, "time": time, "order": 0 * item}
        return Interactions.of(np.arange(count), count, columns)

    def period(time):
        return statistics_of(DatasetState.of(empty.catalog, empty.user_index, empty.policy, rows(time)))["period"]

    assert (turnover(rows(spoiled)), period(spoiled)) == (turnover(rows(time)), period(time))


@pytest.mark.parametrize("odd", [1e300, -1e300, 999_999])
@pytest.mark.parametrize("prices", [[5, 6, 7, 50, 55, 60], [0] * 30 + [5, 6, 50, 55, 60], list(range(1, 200))], ids=len)
def test_one_absurd_price_leaves_the_others_features_as_they_were(prices, odd):
    def features(prices):
        state = state_of([(0, 0, "view", 1)], [{"price": price} for price in prices], {"price": "number"})
        model = fitted(state, "content", item_norm="none")
        return [model.item_profile(item, state).weights[0] for item in range(len(prices))]

    assert features([*prices, odd])[:-1] == pytest.approx(features(prices))
