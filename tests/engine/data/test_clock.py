import numpy as np

from app.engine.data.clock import CALENDAR, LULL_DAYS
from app.values import DAY, UNDATED


def test_the_clock_stands_still_in_a_lull_and_after_the_last_row():
    clock = CALENDAR.including(np.array([UNDATED, 0, 5 * DAY, 1000 * DAY]))
    days = np.array([0, 5, 500, 1000, 1003, 5000])
    assert (clock(days * DAY) // DAY - 5).tolist() == [-5, 0, LULL_DAYS, LULL_DAYS, LULL_DAYS + 3, 2 * LULL_DAYS]
    assert clock(UNDATED) == UNDATED


def test_only_filling_in_a_lull_changes_how_earlier_rows_are_read():
    clock = CALENDAR.including(np.array([0, 1000 * DAY]))
    assert clock.including(np.array([2000 * DAY])).agrees_with(clock)
    assert not clock.including(np.array([500 * DAY])).agrees_with(clock)
