"""CSV in which users' text stays text when a spreadsheet opens it, and still imports unchanged."""

import csv
import io
import re
from collections.abc import Iterable

# A spreadsheet runs a cell that starts with one of these signs. Such text gets an apostrophe in front, and so does
# text that already has some there, so that reading can take exactly one off.
_RISKY = r"'*[=+\-@\t\r]"
ESCAPED = rf"^'({_RISKY})"


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(_RISKY, cell) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """None is a blank cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()
