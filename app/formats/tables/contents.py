"""What the first cells of a column say about it, whatever it is called. Each test takes cells that are not blank."""

import re
from collections import Counter
from collections.abc import Iterable
from statistics import median

import polars as pl

from app.event_types import meaning_of
from app.formats.cells.base import UNKNOWN
from app.formats.cells.times import is_calendar_date
from app.formats.sources.base import Row
from app.values import SECOND, now

# As Unix times, the years 1990 and 2005 start here. Ids of nine digits, and many of ten, lie below the second.
SINCE_1990, SINCE_2005 = 631_152_000, 1_104_537_600
_YEAR = 366 * 86_400
NO = ("0", "0.0", "-1", "-1.0", "false", "no")
_YES = ("1", "1.0", "true", "yes")
# A coincidence that is less likely than this is taken for a rule.
_CHANCE = 0.02


def mostly(tests: Iterable[object]) -> bool:
    results = [bool(each) for each in tests]
    return sum(results) > 0.8 * len(results)


def known(cells: list[str]) -> list[str]:
    return [cell for cell in cells if not re.match(UNKNOWN, cell)]


def are_dates(cells: list[str]) -> bool:
    """Dates in words or with marks, which no id or quantity looks like."""
    cells = known(cells)
    has_marks = mostly(len(cell) < 64 and re.search(r"\d[-/., ]|[-/. ]\d", cell) for cell in cells)
    return has_marks and mostly(is_calendar_date(pl.Series(cells, dtype=pl.String)))


def are_numeric_times(cells: list[str], since: int) -> bool:
    """Unix times from `since` until next year, in seconds or a finer unit, or dates such as 20240325."""
    latest = now() // SECOND + _YEAR

    def is_time(cell: str) -> bool:
        if re.fullmatch(r"(199|20[0-3])\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?", cell):
            return True
        whole = re.fullmatch(r"([1-9][0-9]{8,18})(\.\d+)?", cell)
        return whole is not None and any(since <= int(whole[1]) // 1000**unit <= latest for unit in range(4))

    cells = known(cells)
    return mostly(map(is_time, cells)) and not (len(cells) > 2 and all(map(_is_isbn, cells)))


def _is_isbn(cell: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{10}", cell)) and sum(k * int(digit) for k, digit in enumerate(cell, 1)) % 11 == 0


def are_flags(cells: list[str]) -> bool:
    return mostly(cell.lower() in NO + _YES for cell in cells)


def are_event_types(cells: list[str]) -> bool:
    """Whether most cells, or most of the names among them, say what someone did."""
    telling = {name for name in set(cells) if len(name) < 64 and meaning_of(name)}
    return sum(cell in telling for cell in cells) * 2 > len(cells) or len(telling) * 2 > len(set(cells))


def are_lists_of_ids(cells: list[str]) -> bool:
    """Such as `N5518 N4278 N3469`, or `12|7|33`."""
    series = r"([A-Za-z]{0,3})[0-9][-0-9]*(?:[ ,;|]+\1[0-9][-0-9]*){2,}"
    are_series = (re.fullmatch(series, cell[:200].rstrip(" ,;|")) for cell in cells)
    # Keys that are joined from several numbers all have as many parts.
    return sum(map(bool, are_series)) * 2 > len(cells) and len({len(re.split("[ ,;|]+", c)) for c in cells}) > 1


def typical_whole_number(cells: list[str]) -> float:
    """The median, or 0 unless the cells are whole numbers."""
    wholes = [int(cell) for cell in cells if re.fullmatch(r"[0-9]{1,19}", cell)]
    return median(wholes) if len(wholes) > 0.8 * len(cells) else 0


def describes_the_item(rows: list[Row], user: int | None, item: int, position: int) -> bool:
    """Whether different users always have the same cell beside an item, more often than chance would have it."""
    full = [row for row in rows if len(row) > max(user or 0, item, position) and row[item] and row[position]]
    if len({(row[item], row[position]) for row in full}) > (items := len({row[item] for row in full})):
        return False
    repeats = (len(full) if user is None else len({(row[user], row[item]) for row in full})) - items
    agreeing = sum((count / len(full)) ** 2 for count in Counter(row[position] for row in full).values())
    return agreeing**repeats < _CHANCE
