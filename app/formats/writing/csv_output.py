"""A small table as CSV."""

import csv
import io
from collections.abc import Iterable

import polars as pl

from app.formats.escaping import escaped


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """None is a blank cell."""
    table = [list(row) for row in rows]
    texts = pl.DataFrame(
        {"text": [cell for row in table for cell in row if isinstance(cell, str)]}, {"text": pl.String}
    )
    safe, text = iter(texts.select(escaped(pl.col("text")))["text"]), io.StringIO()
    csv.writer(text).writerows([next(safe) if isinstance(cell, str) else cell for cell in row] for row in table)
    return text.getvalue()
