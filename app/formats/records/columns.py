"""The type and the stored values of a column of attributes."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, get_args

import polars as pl

from app.formats import names
from app.formats.attributes import FLAGS, LINK, MAX_LABEL_LENGTH, PROSE_LENGTH, convert
from app.formats.cells import nested
from app.formats.cells.base import UNKNOWN, Column, as_ids
from app.formats.cells.numbers import NumberReader, is_number
from app.formats.cells.times import TimeReader, is_date
from app.formats.escaping import unescaped, unpadded
from app.formats.spill import Replay, Spill
from app.values import AttributeType, iso

# A column keeps its type though this share of its cells does not fit. Those rows are rejected.
_TOLERANCE = 0.1
_LIST = r"""(?s)^\[\s*([-\d"'{\[].*)?\]$"""
# A spreadsheet serial, yyyymmdd or a Unix time.
_TIME_AS_NUMBER = r"^([1-6]\d{4}|\d{8,19})(\.\d+)?$"
_PROSE_WORDS = 6
# The cells of a column that are not blank, in batches, from the start each time that they are gone through.
Cells = Iterable[pl.Series]
Reader = Callable[[pl.Series], list[object]]
_Test = Callable[[pl.Series], pl.Series]


class Misfit(NamedTuple):
    """A cell that is not of its column's type."""

    start: str
    reason: str


def split_heading(heading: str) -> tuple[str, AttributeType | None]:
    """`zip:category` names an attribute and its type."""
    name, _, suffix = heading.rpartition(":")
    return next(((name, type) for type in get_args(AttributeType) if name and type == suffix), (heading, None))


def column_type(name: str, cells: Cells, known: AttributeType | None) -> AttributeType | None:
    """None for a new column that has no values."""
    if known == "flag" and _any(_telling(cells), _is_other_number):
        return "number"
    if known or not any(map(len, cells)):
        return known
    if names.names_text(name):
        return "text"
    with Spill() as spill:
        telling = Replay(_telling(cells), spill)
        if any(map(len, telling)):
            return _evident_type(name, telling)
    # With nothing else to go by, an escaped `-` is text that its writer meant to keep.
    return "category" if _any(cells, _matches("^'")) else None


def first_non_number(cells: Cells) -> str | None:
    """In a column that is mostly numbers, the first cell that keeps it from being one of numbers."""
    if sum(2 * each.str.contains(r"^\W?\d").sum() - len(each) for each in _telling(cells)) <= 0:
        return None
    return next((cell for each in _telling(cells) for cell in each.filter(~is_number(each))), None)


def value_reader(column: Column, type: AttributeType) -> Reader:
    """It gives each cell of a batch its stored value, None if that is unknown, or a `Misfit`."""
    takes_any_text = type in ("category", "text", "id")
    read = _READERS.get(type, lambda _: _texts)(replace(column, all_cells=lambda: _telling(column.all_cells())))

    def stored_values(cells: pl.Series) -> list[object]:
        cells = cells if takes_any_text else unpadded(cells)
        distinct = cells.unique(maintain_order=True)
        if not takes_any_text:
            [distinct] = _telling([distinct])
        stored: dict[str, object] = {}
        for cell, value in zip(distinct.to_list(), read(distinct), strict=True):
            try:
                stored[cell] = convert(value, type)
            except ValueError as error:
                stored[cell] = Misfit(cell[:60], str(error))
        return list(map(stored.get, cells.to_list()))

    return stored_values


def _telling(cells: Cells) -> Iterator[pl.Series]:
    """Without the cells such as `n/a`, which say nothing of a column's type."""
    return (each.filter(~each.str.contains(UNKNOWN)) for each in map(unpadded, cells))


def _matches(pattern: str) -> _Test:
    return lambda cells: cells.str.contains(pattern)


def _any(cells: Cells, test: _Test) -> bool:
    return any(test(each).any() for each in cells)


def _evident_type(name: str, cells: Cells) -> AttributeType:
    total = sum(map(len, cells))

    def count(test: _Test) -> float:
        return sum(int(test(each).sum()) for each in cells)

    def mostly(test: _Test) -> bool:
        misfits = 0
        for each in cells:
            misfits += len(each) - int(test(each).sum())
            if total - misfits < (1 - _TOLERANCE) * total:
                return False
        return True

    if count(_matches(LINK)) * 2 > total:
        return "link"
    if mostly(_matches(_LIST)):
        first = islice(chain.from_iterable(cells), 100)
        return "vector" if not names.names_tags(name) and _are_vectors(first) else "tags"
    if names.names_id(name):
        return "id"
    if mostly(_is_flag) and not _any(cells, _is_other_number):
        return "flag"
    if names.names_tags(name) or (names.key(name) == "genre" and _any(cells, _matches("[,;]"))):
        return "tags"
    if names.names_time(name) and mostly(_matches(_TIME_AS_NUMBER)):
        return "time"
    if mostly(is_number):
        # As numbers, these would lose their leading zeros or their last digits.
        return "id" if _any(cells, _matches(r"^(0\d+|\d{19,})$")) else "number"
    if mostly(is_date):
        return "time"
    if _is_prose(cells):
        return "text"
    return "tags" if count(_matches(r"\|")) > 0.01 * total else "category"


def _is_prose(cells: Cells) -> bool:
    count = words = length = 0
    for each in cells:
        pieces = each.str.split("|").explode()
        lengths = pieces.str.len_chars()
        if (lengths > MAX_LABEL_LENGTH).any():
            return True
        count, length = count + len(pieces), length + int(lengths.sum())
        words += int(pieces.str.count_matches(r"\S+").sum())
    return words >= _PROSE_WORDS * count or length > PROSE_LENGTH * count


def _is_other_number(cells: pl.Series) -> pl.Series:
    return is_number(cells) & ~_is_flag(cells)


def _is_flag(cells: pl.Series) -> pl.Series:
    return _flag_words(cells).is_in(list(FLAGS))


def _flag_words(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")


def _are_vectors(cells: Iterable[str]) -> bool:
    lists = filter(None, map(_as_list, cells))
    shapes = {(len(each), all(isinstance(value, int | float) for value in each)) for each in lists}
    return [are_numbers for _, are_numbers in shapes] == [True]


def _as_list(cell: str, keeps_gaps: bool = False) -> list[object] | None:
    """The members of a JSON list, or of a Python one as pandas writes it. None for any other cell."""
    values = nested.parsed(cell) if re.match(_LIST, cell) else None
    if not isinstance(values, list):
        return None
    return values if keeps_gaps and None in values else nested.members(values)


def _texts(cells: pl.Series) -> list[Any]:
    return pl.select(unescaped(pl.lit(cells))).to_series().to_list()


def _numbers(column: Column) -> Reader:
    reader = NumberReader(column)

    def read(cells: pl.Series) -> list[object]:
        # Whole numbers stay text on their way to `convert`, since a float would round the large ones.
        pairs = zip(cells.to_list(), reader.read(cells).to_list(), strict=True)
        return [cell if n is None or (abs(n) >= 2**53 and cell.isdigit()) else n for cell, n in pairs]

    return read


def _times(column: Column) -> Reader:
    reader = TimeReader(column)
    reader.survey()
    return lambda cells: [iso(micros) for micros in reader.read(cells).to_list()]


def _lists(column: Column, marks: str, keeps_gaps: bool = False) -> Reader:
    if names.names_tags(column.name) or names.key(column.name) == "genre":
        marks += ";,"
    used: set[str] = set()
    for cells in column.all_cells():
        plain = cells.filter(~cells.str.contains(_LIST))
        used.update(mark for mark in marks if plain.str.contains(mark, literal=True).any())
    mark = next((mark for mark in marks if mark in used), "|")
    return lambda cells: [
        [piece.strip() for piece in cell.split(mark)] if (values := _as_list(cell, keeps_gaps)) is None else values
        for cell in _texts(cells)
    ]


_READERS: dict[AttributeType, Callable[[Column], Reader]] = {
    "number": _numbers,
    "time": _times,
    "flag": lambda _: lambda cells: _flag_words(cells).to_list(),
    "id": lambda _: lambda cells: pl.select(as_ids(pl.lit(cells))).to_series().to_list(),
    "tags": partial(_lists, marks="|"),
    # Without its nulls, a vector's later numbers would move to other dimensions. With them, it is a misfit.
    "vector": partial(_lists, marks="|;, ", keeps_gaps=True),
}
