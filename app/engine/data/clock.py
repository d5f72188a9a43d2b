"""A dataset's own time, which stands still during a long lull.

Between an old export and the first live event there may be years with no row. By the calendar, every trend and every
habit would have decayed to nothing in that time, and three new rows would outweigh them all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.engine.arrays import Ints
from app.values import DAY, UNDATED, now

# The clock runs on for this many days after the start of the last day that has a row.
LULL_DAYS = 14
# A row that is dated further ahead than this is a mistake. It has no part in the clock or in a trend.
CLOCK_SKEW = DAY


@dataclass(frozen=True, eq=False)
class Clock:
    # The days since 1970 that have rows, in order.
    days: Ints

    def including(self, times: Ints) -> "Clock":
        """The clock of a dataset that has rows at these times too."""
        days = times[(times != UNDATED) & (times < now() + CLOCK_SKEW)] // DAY
        if not len(days) or (
            len(self.days) and (self.days.take(self.days.searchsorted(days), mode="clip") == days).all()
        ):
            return self
        return Clock(np.union1d(self.days, days))

    def agrees_with(self, earlier: "Clock") -> bool:
        """Whether it reads every row of the earlier clock as that did. It does unless a lull has been filled in."""
        return self is earlier or np.array_equal(self(earlier.days * DAY), earlier(earlier.days * DAY))

    @cached_property
    def _spells(self) -> tuple[Ints, Ints, Ints]:
        """The start and the end of each spell in which the clock runs, and how long it has stood still before."""
        breaks = np.flatnonzero(np.diff(self.days) > LULL_DAYS)
        starts, ends = self.days[np.append(0, breaks + 1)] * DAY, (self.days[np.append(breaks, -1)] + LULL_DAYS) * DAY
        return starts, ends, np.append(0, np.cumsum(starts[1:] - ends[:-1]))

    def __call__(self, times: Any) -> Any:
        """A time or an array of times, by this clock. Undated stays undated."""
        if not len(self.days):
            return times
        starts, ends, stopped = self._spells
        if len(starts) == 1:
            return np.minimum(times, ends[0])
        spell = starts[1:].searchsorted(times, "right")
        return np.minimum(times, ends[spell]) - stopped[spell]


CALENDAR = Clock(np.zeros(0, np.int64))
