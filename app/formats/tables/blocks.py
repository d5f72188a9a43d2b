"""Rows in blocks, each under a line such as `17:` that names its item or its user."""

import re
from collections.abc import Iterator

import polars as pl

from app.errors import Invalid
from app.formats.sources.base import CELLS, Row, Source
from app.formats.tables import contents
from app.progress import Progress


class Blocks:
    """A source of long rows, with the user first and the item second."""

    columns = None

    def __init__(self, source: Source, layout: str) -> None:
        self.source, self.layout = source, layout

    def understood(self) -> dict[str, object]:
        return {**self.source.understood(), "layout": self.layout}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        first, rest, block = CELLS.list.first().str.strip_chars(), CELLS.list.slice(1), pl.col("block")
        is_heading = first.str.ends_with(":") & (rest.list.join("").str.strip_chars() == "")
        ids = (first, block) if self.layout == "item-blocks" else (block, first)
        current = ""
        for batch in filter(len, self.source.batches(progress)):
            heading = pl.when(is_heading).then(first.str.strip_suffix(":"))
            rows = batch.with_columns(is_heading=is_heading, block=heading.forward_fill().fill_null(pl.lit(current)))
            current = rows["block"][-1]
            # What stands alone above the first heading is a title.
            rows = rows.filter(~pl.col("is_heading"), (block != "") | (rest.list.join("") != ""))
            yield rows.select("line", cells=pl.concat_list(*ids, rest))


def evident_blocks(rows: list[Row]) -> str | None:
    """The Netflix prize's files are known by their shape. Other blocks do not say whose they are."""
    headings = [k for k, row in enumerate(rows) if row[0].endswith(":") and not any(row[1:])]
    if not headings:
        return None
    body = [[*filter(None, row)] for k, row in enumerate(rows) if k > headings[0] and k not in headings]
    are_numbered = all(re.fullmatch(r"\d+:", rows[k][0]) for k in headings)
    are_ratings = contents.mostly(len(row) == 3 and re.fullmatch(r"\d([.,]\d+)?", row[1]) for row in body)
    if are_numbered and are_ratings and contents.are_dates([row[-1] for row in body if row]):
        return "item-blocks"
    if headings[-1] - headings[0] >= len(headings) and (are_numbered or len(headings) > 2):
        raise Invalid(
            f"The rows seem to come in blocks, under headings such as {rows[headings[0]][0][:60]!r}. "
            "Set layout to item-blocks if a heading names an item, or to user-blocks if it names a user."
        )
    return None
