"""What a wide catalog keeps between lists gives the same answers as working everything out."""

from dataclasses import replace

import numpy as np
import pytest

from app.engine import anchors
from app.engine.arrays import top
from app.engine.data import leaders
from app.engine.data.availability import available_at
from app.engine.data.catalog import Catalog, Item
from app.engine.data.filters import matching
from app.engine.data.trends import Trend
from app.engine.pipeline import RankingOptions, recommend
from app.values import DAY
from tests.support.states import fitted, shop


@pytest.fixture
def wide(monkeypatch):
    def narrow_the_bound():
        for module in ("data.availability", "data.filters", "data.leaders", "data.state", "blend.alternatives"):
            monkeypatch.setattr(f"app.engine.{module}.WIDE_CATALOG", 0)

    return narrow_the_bound


def test_a_trend_that_is_updated_in_place_keeps_its_sums_and_its_hottest_items(monkeypatch):
    monkeypatch.setattr(leaders, "LEADERS", 8)
    monkeypatch.setattr(leaders, "WIDE_LEADERS", 40)
    random, trend, entries = np.random.default_rng(0), Trend(DAY, 10), []
    for step in range(400):
        size = 10 + step
        if entries and random.random() < 0.2:
            item, amount, time = entries.pop(random.integers(len(entries)))
            trend.add(np.array([item]), np.array([-amount]), np.array([time]), size)
        else:
            entries.append(entry := (random.integers(size), random.uniform(-0.3, 1), step * DAY // 8))
            trend.add(*(np.array([each]) for each in entry), size)
            newest = entry[2]
        items, amounts, times = map(np.array, zip(*entries, (0, 0, 0), strict=True))
        expected = np.bincount(items, amounts * np.exp2((times - newest) / DAY), size)
        np.testing.assert_allclose(trend.sums(size), expected, atol=1e-9)
        assert trend.total == pytest.approx(expected.clip(min=0).sum(), abs=1e-9)
        eligible = random.random(size) < random.choice([1, 0.2])
        assert set(trend.take_hottest(4, eligible.copy())) == set(
            top(expected, np.flatnonzero(eligible & (expected > 1e-6)), 4)
        )


def test_kept_masks_follow_time_and_edits(wide):
    wide()
    items = [Item(k, f"i{k}", {"price": k}, available_from=10 * k, expires_at=10 * k + 25) for k in range(6)]
    catalog = Catalog().updated(items, {"price": "number"})
    for moment in [*range(80), 3, 41]:
        assert available_at(catalog, 20, moment).tolist() == [10 * k <= moment < 10 * k + 20 for k in range(6)]
    assert matching("price < 2", catalog, 0).sum() == 2
    assert (
        matching("price < 2", catalog.updated([items[4]._replace(attributes={"price": 0})], catalog.types), 0).sum()
        == 3
    )


def test_lists_are_the_same_as_in_a_narrow_catalog(wide):
    model = fitted(state := shop(), "blend", time_budget_seconds=0)

    def lists(state):
        asked = [state.query(None), state.query(3), anchors.about_item(state.query(None), 11, state)]
        masks = [None, np.arange(60) % 7 == 0]
        return [
            [e.item for e in recommend(model, query, state, RankingOptions(5, 0, allowed=mask))]
            for query in asked
            for mask in masks
        ]

    expected = lists(state)
    wide()
    assert lists(replace(state, recent={})) == expected
