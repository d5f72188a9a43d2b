"""The type and the stored values of a column of attributes."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import get_args

import orjson
import polars as pl

from app.formats import names
from app.formats.attributes import FLAGS, LINK, MAX_LABEL_LENGTH, PROSE_LENGTH, convert
from app.formats.cells import UNKNOWN, Column, as_ids
from app.formats.escaping import unescaped
from app.formats.numbers import NumberReader, is_number
from app.formats.times import TimeReader, is_date
from app.values import AttributeType, iso

# A column keeps its type though this share of its cells does not fit. Those rows are rejected.
_TOLERANCE = 0.1
_LIST = r"""(?s)^\[\s*([-\d"'{\[].*)?\]$"""
# A spreadsheet serial, yyyymmdd or a Unix time.
_TIME_AS_NUMBER = r"^([1-6]\d{4}|\d{8,19})(\.\d+)?$"
_PROSE_WORDS = 6


def split_heading(heading: str) -> tuple[str, AttributeType | None]:
    """`zip:category` names an attribute and its type."""
    name, _, suffix = heading.rpartition(":")
    return next(((name, type) for type in get_args(AttributeType) if name and type == suffix), (heading, None))


def column_type(name: str, cells: pl.Series, known: AttributeType | None) -> AttributeType | None:
    """None for a new column that has no values."""
    telling = cells.filter(~cells.str.contains(UNKNOWN))
    if known == "flag" and (is_number(telling) & ~_is_flag(telling)).any():
        return "number"
    if known or not cells.count():
        return known
    if names.names_text(name):
        return "text"
    return _evident_type(name, telling) if len(telling) else None


def first_non_number(cells: pl.Series) -> str | None:
    """In a column that is mostly numbers, the first cell that keeps it from being one of numbers."""
    telling = cells.filter(~cells.str.contains(UNKNOWN))
    starts_as_number = telling.str.contains(r"^\W?\d")
    others = telling.filter(~is_number(telling))
    return others[0] if len(others) and starts_as_number.sum() * 2 > len(telling) else None


def stored_values(column: Column, cells: pl.Series, type: AttributeType) -> list[object]:
    """Each cell's stored value, None for a blank, or a ValueError that says what was expected."""
    if type not in ("category", "text", "id"):
        cells = cells.set(cells.str.contains(UNKNOWN), None)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    stored: dict[str | None, object] = {None: None}
    for cell, value in zip(distinct.to_list(), _READERS.get(type, _texts)(column, distinct), strict=True):
        try:
            stored[cell] = convert(value, type)
        except ValueError as error:
            stored[cell] = error.with_traceback(None)
    return [stored[cell] for cell in cells.to_list()]


def _evident_type(name: str, cells: pl.Series) -> AttributeType:
    def mostly(fits: pl.Series) -> bool:
        return fits.sum() >= (1 - _TOLERANCE) * len(fits)

    if cells.str.contains(LINK).sum() * 2 > len(cells):
        return "link"
    if mostly(cells.str.contains(_LIST)):
        return "vector" if not names.names_tags(name) and _are_vectors(cells.head(100)) else "tags"
    if names.names_id(name):
        return "id"
    numbers, flags = is_number(cells), _is_flag(cells)
    if mostly(flags) and not (numbers & ~flags).any():
        return "flag"
    if names.names_tags(name) or (names.key(name) == "genre" and cells.str.contains("[,;]").any()):
        return "tags"
    if names.names_time(name) and mostly(cells.str.contains(_TIME_AS_NUMBER)):
        return "time"
    if mostly(numbers):
        # As numbers, these would lose their leading zeros or their last digits.
        return "id" if cells.str.contains(r"^(0\d+|\d{19,})$").any() else "number"
    if mostly(is_date(cells)):
        return "time"
    pieces = cells.str.split("|").explode()
    words = pieces.str.count_matches(r"\S+").sum() / len(pieces)
    lengths = pieces.str.len_chars()
    if words >= _PROSE_WORDS or lengths.sum() > PROSE_LENGTH * len(pieces) or (lengths > MAX_LABEL_LENGTH).any():
        return "text"
    return "tags" if cells.str.contains("|", literal=True).sum() > 0.01 * len(cells) else "category"


def _is_flag(cells: pl.Series) -> pl.Series:
    return _flag_words(cells).is_in(list(FLAGS))


def _flag_words(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")


def _are_vectors(cells: pl.Series) -> bool:
    lists = [each for each in map(_as_list, cells) if each]
    are_numbers = all(isinstance(value, int | float) for each in lists for value in each)
    return are_numbers and len({len(each) for each in lists}) == 1


def _as_list(cell: str) -> list[object] | None:
    """A JSON list, or a Python one as pandas writes it."""
    if re.match(_LIST, cell):
        for parse in (orjson.loads, ast.literal_eval):
            try:
                return list(_leaves(parse(cell)))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def _leaves(value: object) -> Iterator[object]:
    """Lists within lists are flattened. An object stands for its `name`, or else for its first text."""
    if isinstance(value, list | tuple):
        for each in value:
            yield from _leaves(each)
    elif isinstance(value, dict):
        yield from [each for each in (value.get("name"), *value.values()) if isinstance(each, str)][:1]
    elif value is not None:
        yield value


def _texts(column: Column, cells: pl.Series) -> list[object]:
    return pl.select(unescaped(pl.lit(cells))).to_series().to_list()


def _numbers(column: Column, cells: pl.Series) -> list[object]:
    # Whole numbers stay text on their way to `convert`, since a float would round the large ones.
    pairs = zip(cells.to_list(), NumberReader(column).read(cells).to_list(), strict=True)
    return [cell if number is None or (abs(number) >= 2**53 and cell.isdigit()) else number for cell, number in pairs]


def _times(column: Column, cells: pl.Series) -> list[object]:
    return [iso(micros) for micros in TimeReader(column).read(cells).to_list()]


def _lists(column: Column, cells: pl.Series, marks: str) -> list[object]:
    if names.names_tags(column.name) or names.key(column.name) == "genre":
        marks += ";,"
    plain = cells.filter(~cells.str.contains(_LIST))
    mark = next((mark for mark in marks if plain.str.contains(mark, literal=True).any()), "|")
    return [
        [piece.strip() for piece in cell.split(mark)] if (values := _as_list(cell)) is None else values
        for cell in cells.to_list()
    ]


_READERS: dict[AttributeType, Callable[[Column, pl.Series], list[object]]] = {
    "number": _numbers,
    "time": _times,
    "flag": lambda _, cells: _flag_words(cells).to_list(),
    "id": lambda _, cells: pl.select(as_ids(pl.lit(cells))).to_series().to_list(),
    "tags": partial(_lists, marks="|"),
    "vector": partial(_lists, marks="|;, "),
}
