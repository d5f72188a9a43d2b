"""The latest arrivals."""

from functools import partial

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.engine.data.catalog import Catalog
from app.engine.data.leaders import Ranking
from app.engine.data.state import DatasetState
from app.engine.fitting import Params
from app.engine.models.base import RankingModel
from app.engine.runtime.cache import DERIVED
from app.values import DAY, EARLIEST, LATEST, UNDATED

# An item that only one person has had is taken to be older than its row by this share of the days that have rows.
DOUBT = 0.1


class NewestParams(Params):
    pass


class Newest(RankingModel):
    """The score is the item's arrival, in days since 1970.

    That is its `available_from`, or else the earlier of its first row and its creation. The items that a dataset was
    founded with were created then, but are as old as the shop, so their arrival is estimated from their rows.
    """

    algorithm = "newest"
    Parameters = NewestParams
    reason = ("baseline", "arrival")
    lacking = "No eligible item is known to be new. Give items an `available_from`, or events a time."

    def is_quick(self, state: DatasetState) -> bool:
        return True

    def ranking(self, state: DatasetState) -> Ranking:
        return state.lately(self.algorithm, lambda: Ranking(_arrivals(state)))


def _arrivals(state: DatasetState) -> Floats:
    catalog, first_rows = state.catalog, state.item_stats.first_times
    founding = DERIVED.get(catalog, "founding items", partial(_founding, catalog), lambda mask: mask.nbytes)
    has_date = (catalog.revealed != EARLIEST) & (catalog.revealed != LATEST)
    times = np.where(has_date, catalog.published, np.minimum(first_rows, np.where(founding, LATEST, catalog.published)))
    days = np.where((times == UNDATED) | (times == LATEST), np.nan, times / DAY)
    # An item that sells rarely may have been there long before its first row.
    days -= founding * ~has_date * DOUBT * len(state.item_stats.clock.days) / state.item_stats.user_counts.clip(1) ** 2
    return np.asarray(days)


def _founding(catalog: Catalog) -> Mask:
    """The items that were created with most of the others, or on the first day by a write that described most."""
    if len(catalog) < 2:
        return np.zeros(len(catalog), bool)
    on_first_day = catalog.published < catalog.items[0].created_at + DAY
    return np.asarray(_in_majority(catalog.published) | _in_majority(catalog.versions) & on_first_day)


def _in_majority(values: Ints) -> Mask:
    """Which entries have a value that over half of them share. Such a value can only be the median."""
    same = values == np.partition(values, len(values) // 2)[len(values) // 2]
    return np.asarray(same & (2 * np.count_nonzero(same) > len(values)))
