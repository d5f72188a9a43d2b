"""Finds the rows of a query that are new since its bookmark, by a column whose values grow.

A row that commits late has a value below the highest that was read. So each round reads a window of recent rows
again, and tells the new ones by their digests. The rows below the window are only counted, in ranges of the column, and
a range that has gained rows is imported again.

Events that share a key add up within one import, and then replace the stored row. So a new event is imported together
with the older rows of its key. The sum is then what one import of everything would give, and a repeat does no harm.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from hashlib import blake2b
from itertools import accumulate, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ColumnElement,
    Select,
    Subquery,
    case,
    column,
    false,
    func,
    literal,
    literal_column,
    or_,
    select,
    true,
)

from app.errors import Invalid
from app.formats.sources.sql_source import Rows, SqlSource, as_written, json_lines
from app.store.bookmarks import Bookmark
from app.values import SECOND, now

# The window keeps a row until this many rows have higher values, and then for at least this long.
WINDOW_ROWS = 20_000
WINDOW_TIME = 3600 * SECOND
MAX_RANGES = 64
Digests = NDArray[np.uint64]
# A datetime is a date too, so it comes first.
_PARSERS: dict[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    int: int,
    float: float,
    Decimal: Decimal,
    str: str,
}


def digests(lines: Iterable[bytes]) -> Digests:
    return np.frombuffer(b"".join([blake2b(line, digest_size=8).digest() for line in lines]), "<u8")


def columns_of(source: SqlSource, query: str) -> list[str]:
    return source.columns(_every_row(query).where(false()))


class NewRows:
    """Reads the window. `bookmark` is to be saved once the `lines` have been imported."""

    def __init__(
        self, source: SqlSource, query: str, columns: list[str], since: str, before: Bookmark | None, are_events: bool
    ) -> None:
        self._source, self._query, self._columns, self._since = source, query, columns, since
        self._is_first = before is None
        roles = before.roles if before and are_events else {}
        self._key = {role: roles[role] for role in ("order", "time", "user", "item") if role in roles}
        self._check_column()
        if before is None:
            start = self._start_of_last_rows()
            before = Bookmark(b"", start, start, now(), ranges=self._counted(self._first_ends()))
            grown = []
        else:
            counted = self._counted([end for end, _ in before.ranges])
            grown = [k for k, (old, new) in enumerate(zip(before.ranges, counted, strict=True)) if new[1] > old[1]]
            before = replace(before, ranges=counted)
        # The ranges below the window that have new rows.
        self._late: list[ColumnElement[bool]] = []
        # No new row has a value below this.
        self._lowest = _decoded(before.start)
        seen, self._new_keys = self._read_window(np.frombuffer(before.seen, "<u8"))
        self.bookmark = replace(before, seen=seen.tobytes())
        self._late = [self._is_in_range(before.ranges, k) for k in grown]
        if self._late:
            keys = [self._keys(rows) for _, rows in source.batches(self._rows(or_(*self._late)))]
            self._new_keys = np.unique(np.concatenate([self._new_keys, *keys]))
        if now() - before.moved_at >= WINDOW_TIME:
            self.bookmark = self._moved(self.bookmark)

    def lines(self) -> Iterator[list[bytes]]:
        """Batches of the rows to import, as JSON Lines."""
        if not (self._is_first or len(self._new_keys)):
            return
        # The rows of a key cannot be asked for if it is read from inside a column, such as one of JSON.
        is_whole = self._is_first or not set(self._key.values()) <= set(self._columns)
        for condition in [true()] if is_whole else self._related():
            for _, rows in self._source.batches(self._rows(condition)):
                if not is_whole:
                    is_wanted = _counts(self._new_keys, self._keys(rows)) > 0
                    rows = list(compress(rows, is_wanted))
                yield json_lines(self._columns, rows)

    def _moved(self, bookmark: Bookmark) -> Bookmark:
        """With its window further up, unless a transaction may yet commit rows that the window would leave."""
        start, next_start, under_way = bookmark.next_start, self._start_of_last_rows(), self._source.open_transactions()
        if bookmark.start == start == next_start or under_way.start < bookmark.awaited:
            return bookmark
        ends = [*(end for end, _ in bookmark.ranges if _decoded(end) < _decoded(start)), start] if start else []
        ranges = bookmark.ranges if start == bookmark.start and bookmark.ranges else _fewer(self._counted(ends))
        return replace(
            bookmark, start=start, next_start=next_start, moved_at=now(), ranges=ranges, awaited=under_way.stop
        )

    def _first_ends(self) -> list[str]:
        """Where the ranges end at first. Each is twice as long as the one above it, and the last ends at the window."""
        ends: list[str] = []
        while end := _encoded(self._value(from_last=True, skipping=WINDOW_ROWS * 2 ** len(ends))):
            ends.append(end)
        return list(dict.fromkeys(reversed(ends)))

    def _counted(self, ends: list[str]) -> list[tuple[str, int]]:
        """Each of these rising values, with the number of rows that are below it and not below the one before."""
        if not ends:
            return []
        is_below = [column(self._since) < literal(_decoded(end)) for end in ends]
        number = case(*((below, k) for k, below in enumerate(is_below))).label("part")
        rows = select(number).select_from(_named(self._query, "given")).where(is_below[-1]).subquery("numbered")
        found = self._source.batches(select(rows.c.part, func.count()).group_by(rows.c.part))
        counts = {part: count for _, batch in found for part, count in batch}
        return [(end, counts.get(k, 0)) for k, end in enumerate(ends)]

    def _is_in_range(self, ranges: list[tuple[str, int]], k: int) -> ColumnElement[bool]:
        is_below = column(self._since) < literal(_decoded(ranges[k][0]))
        return is_below & (column(self._since) >= literal(_decoded(ranges[k - 1][0]))) if k else is_below

    def _read_window(self, seen: Digests) -> tuple[Digests, Digests]:
        """Returns the digests of its rows and those of the new rows' keys, both sorted."""
        at, found, keys, firsts = self._columns.index(self._since), [], [], []
        for _, rows in self._source.batches(self._rows(self._is_recent())):
            found.append(digests(json_lines(self._columns, rows)))
            keys.append(self._keys(rows) if self._key else found[-1])
            firsts.append(next((row[at] for row in rows if row[at] is not None), self._lowest))
        ordered = np.sort(np.concatenate([seen[:0], *found]))
        # Rows may be alike in every column, so it is their number that tells whether one is new.
        new_keys = [own[_counts(ordered, rows) > _counts(seen, rows)] for rows, own in zip(found, keys, strict=True)]
        self._lowest = next((first for first, own in zip(firsts, new_keys, strict=True) if len(own)), self._lowest)
        return ordered, np.unique(np.concatenate([seen[:0], *new_keys]))

    def _keys(self, rows: Rows) -> Digests:
        """A digest for each row that the rows of one order share, or with no order those of one user, item and time."""
        if not self._key:
            return digests(json_lines(self._columns, rows))
        places = {role: self._columns.index(name) for role, name in self._key.items() if name in self._columns}
        order = places.pop("order", None)

        def key(row: Sequence[Any]) -> str:
            if order is not None and (text := "" if row[order] is None else str(row[order]).strip()):
                return text
            return "\0".join([str(row[at]) for at in places.values()])

        return digests(key(row).encode() for row in rows)

    def _related(self) -> Iterator[ColumnElement[bool]]:
        """Conditions that no row meets twice, and that together cover all the rows of the recent rows' keys."""
        blank: ColumnElement[bool] = true()
        for name in self._key.values():
            recent: Select[Any] = select(column(name)).select_from(_named(self._query, "recent"))
            yield blank & column(name).in_(recent.where(blank, self._is_recent()))
            blank &= column(name).is_(None)
        yield blank & self._is_recent()

    def _is_recent(self) -> ColumnElement[bool]:
        if self._lowest is None:
            return true()
        return or_(column(self._since) >= literal(self._lowest), column(self._since).is_(None), *self._late)

    def _rows(self, condition: ColumnElement[bool]) -> Select[Any]:
        return _every_row(self._query).where(condition).order_by(column(self._since))

    def _value(self, from_last: bool, skipping: int = 0) -> Any:
        since: ColumnElement[Any] = column(self._since)
        values = select(since).select_from(_named(self._query, "given")).where(since.is_not(None))
        return self._source.value(values.order_by(since.desc() if from_last else since).offset(skipping).limit(1))

    def _start_of_last_rows(self) -> str | None:
        return _encoded(self._value(from_last=True, skipping=WINDOW_ROWS))

    def _check_column(self) -> None:
        """New rows would be missed if they did not sort last, as with a UUID or a date such as 25/03/2024."""
        ends = [value for from_last in (False, True) if (value := self._value(from_last)) is not None]
        are_numbers = all(type(value) in (int, float, Decimal) for value in ends)
        are_times = all(isinstance(value, date | str) and re.match(r"\d{4}-\d\d-\d\d", str(value)) for value in ends)
        if not (are_numbers or are_times):
            raise Invalid(
                f"--since-column takes a column of numbers or one of times, but {self._since!r} runs from "
                f"{ends[0]!r:.60} to {ends[-1]!r:.60}. Convert it in the query, or name another."
            )


def _fewer(ranges: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """At most `MAX_RANGES`. The pair that is joined is the smallest for its distance, since few rows come very late."""
    if len(ranges) <= MAX_RANGES:
        return ranges
    counts = [count for _, count in ranges]
    above = [sum(counts) - below + WINDOW_ROWS for below in accumulate(counts)]
    k = min(range(1, len(ranges)), key=lambda k: (counts[k - 1] + counts[k]) / above[k])
    return [*ranges[: k - 1], (ranges[k][0], counts[k - 1] + counts[k]), *ranges[k + 1 :]]


def _named(query: str, name: str) -> Subquery:
    return as_written(query).columns().subquery(name)


def _every_row(query: str) -> Select[Any]:
    return select(literal_column("*")).select_from(_named(query, "given"))


def _counts(ordered: Digests, wanted: Digests) -> NDArray[np.intp]:
    return np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted, "left")


def _encoded(value: Any) -> str | None:
    """The value with the name of its type, since the database must get it back in that type."""
    return next((f"{kind.__name__} {value}" for kind in _PARSERS if isinstance(value, kind)), None)


def _decoded(text: str | None) -> Any:
    name, _, value = (text or "").partition(" ")
    return next((parse(value) for kind, parse in _PARSERS.items() if kind.__name__ == name), None)
