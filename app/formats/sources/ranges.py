"""The part of a sheet or a text file that the option `range` names."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from app.errors import Invalid
from app.formats.sources.base import CELLS, HAS_CONTENT, Source
from app.progress import Progress


class Range:
    columns = None

    def __init__(self, source: Source, corners: str) -> None:
        if source.columns is not None:
            raise Invalid("range applies only to workbooks and delimited text. Leave it out.")
        self.source, self.corners = source, corners.upper()
        areas = self.corners.split(",")
        self._columns = _joined(sorted(map(column_number, re.findall(r"[A-Z]+", area))) for area in areas)
        self._rows = _joined(sorted(map(int, re.findall(r"\d+", area))) for area in areas)

    def understood(self) -> dict[str, object]:
        return {**self.source.understood(), "range": self.corners}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for batch in self.source.batches(progress):
            rows = batch.filter(pl.any_horizontal(pl.col("line").is_between(*span) for span in self._rows))
            cells = pl.concat_list(CELLS.list.slice(left - 1, right - left + 1) for left, right in self._columns)
            yield rows.with_columns(cells).filter(HAS_CONTENT)


def _joined(spans: Iterable[list[int]]) -> list[tuple[int, int]]:
    """In order, with those that overlap made one. Several areas give each of their rows in each of their columns."""
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1]:
            first, last = joined[-1][0], max(last, joined.pop()[1])
        joined.append((first, last))
    return joined


def column_number(letters: str) -> int:
    """A is 1 and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
