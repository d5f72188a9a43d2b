"""The part of a sheet or a text file that the option `range` names."""

import re
from collections.abc import Iterator

import polars as pl

from app.errors import Invalid
from app.formats.sources import CELLS, HAS_CONTENT, Source
from app.progress import Progress


class Range:
    columns = None

    def __init__(self, source: Source, corners: str) -> None:
        if source.columns is not None:
            raise Invalid("range applies only to workbooks and delimited text. Leave it out.")
        self.source, self.corners = source, corners.upper()
        self.left, self.right = sorted(map(column_number, re.findall(r"[A-Z]+", self.corners)))
        self.top, self.bottom = sorted(map(int, re.findall(r"\d+", self.corners)))

    def understood(self) -> dict[str, object]:
        return {**self.source.understood(), "range": self.corners}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for batch in self.source.batches(progress):
            rows = batch.filter(pl.col("line").is_between(self.top, self.bottom))
            yield rows.with_columns(CELLS.list.slice(self.left - 1, self.right - self.left + 1)).filter(HAS_CONTENT)


def column_number(letters: str) -> int:
    """A is 1 and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
