"""What a column of attributes means, where the form of its cells says something else.

`columns` types cells by their form. Here a number may be a code, a list may be a text, and a text may be a list.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from app.formats import names
from app.formats.attributes import LINK
from app.formats.cells import nested
from app.formats.cells.base import PLACEHOLDER, UNKNOWN, Column
from app.formats.cells.numbers import is_number
from app.formats.escaping import escaped
from app.formats.records import comma_lists
from app.formats.records.columns import Cells, column_type, split_heading
from app.values import AttributeType

_SAMPLE_CELLS, _SAMPLE_LISTS, _SAMPLE_LENGTH = 5_000, 300, 2_000
_SENTENCE_WORDS = 5
_KINDS = (
    "(sub)?(category|class|department|genre|type)|aisle|dept|section|brand|vendor|manufacturer|supplier|publisher|"
    "region|country|language|colou?r|segment|occupation"
)
_KIND, _KIND_CODE = re.compile(_KINDS), re.compile(rf".*({_KINDS})(id|code)")
# Codes that name one thing or one person, though a file may repeat them.
_OWN_CODE = re.compile(r".*((imdb|tmdb|item|user|external)id|(zip|post|postal|bar|stock)code)")
_PRICE_WORDS = frozenset({"price", "cost", "msrp"})
_POINTS = frozenset({"feature", "features", "bullets", "points", "highlights", "steps", "instructions"})
_NUMBERS_ONLY = r"^\[[-+\d.,eE\s]*\d\s*\]$"


def attribute_type(name: str, cells: Cells, known: AttributeType | None) -> AttributeType | None:
    """None for a new column that has no values."""
    type = column_type(name, cells, known)
    if known or type is None:
        return type
    if names.names_text(name) or (type in ("category", "tags") and names.names_text(name.rpartition(".")[0])):
        return "text"
    if type == "vector":
        return "tags" if names.words(name)[-1:] == ("ids",) else type
    if type == "tags":
        return _type_of_lists(name, cells)
    if type in ("id", "number"):
        return "category" if _are_shared_codes(name, cells, type) else type
    if type == "category" and (measured := _type_without_odd_cells(name, cells)):
        return measured
    return "tags" if type in ("category", "text") and comma_lists.are_lists(name, _sample(cells)) else type


def is_rewritten(cells: Cells, type: AttributeType) -> bool:
    """Whether an import may store other values than these, unless their heading declares the type."""
    is_text = type in ("text", "link", "category", "id")
    return is_text and any(each.str.contains(f"{nested.OBJECTS}|{nested.LIST}").any() for each in cells)


def as_meant(column: Column, type: AttributeType) -> Column:
    """The column with each cell in the plain form of its type, in the same batches."""
    if split_heading(column.name)[1]:
        return column
    if type in ("text", "link"):
        return replace(column, all_cells=lambda: (_lists_as_texts(each, type) for each in column.all_cells()))
    if type == "category" and _names_code(column.name):
        return replace(
            column, all_cells=lambda: (each.str.replace(r"^(\d+)\.0+$", "$1") for each in column.all_cells())
        )
    if type == "tags" and (mark := _list_mark(column)):
        return replace(column, all_cells=lambda: (_with_bars(each, mark) for each in column.all_cells()))
    return column


def _sample(cells: Cells) -> pl.Series:
    parts, count = [], 0
    for each in cells:
        parts.append(each.filter(~each.str.contains(UNKNOWN)).head(_SAMPLE_CELLS - count).str.head(_SAMPLE_LENGTH))
        if (count := count + len(parts[-1])) == _SAMPLE_CELLS:
            break
    return pl.concat(parts)


def _type_of_lists(name: str, cells: Cells) -> AttributeType | None:
    if all((each == "[]").all() for each in cells):
        return None
    if names.names_tags(name):
        return "tags"
    lists = (each.filter(each.str.contains(nested.LIST) & (each != "[]")) for each in cells)
    texts = [text for cell in islice(chain.from_iterable(lists), _SAMPLE_LISTS) for text in (_texts(cell) or [])[:20]]

    def mostly(tests: Iterable[object]) -> bool:
        return sum(map(bool, tests)) * 2 > len(texts)

    if mostly(re.match(LINK, text) for text in texts):
        return "link"
    if not texts or mostly(re.search(r"[>\u203a»|]|\s/\s", text) and "<" not in text for text in texts):
        return "tags"  # Paths of categories are long, but are no sentences.
    least = 3 if _POINTS.intersection(names.words(name)[-1:]) else _SENTENCE_WORDS
    are_long = mostly(len(text.split()) >= least for text in texts)
    return (
        "text" if are_long or mostly(re.search(r"\s.*[a-z]{3}(?<!Inc)[.!?]$|。$", text) for text in texts) else "tags"
    )


def _texts(cell: str) -> list[str] | None:
    """The members of a list of texts."""
    value = None if re.match(_NUMBERS_ONLY, cell) else nested.parsed(cell)
    if not isinstance(value, list):
        return None
    members = nested.members(value)
    return [each.strip() for each in members if each.strip()] if all(isinstance(m, str) for m in members) else None


def _lists_as_texts(cells: pl.Series, type: AttributeType) -> pl.Series:
    """A list of sentences has one on each line, and a list of links stands for its first. An empty list is null."""
    at = cells.str.contains(nested.LIST).arg_true()
    lists = {k: texts for k, cell in zip(at, cells.gather(at), strict=True) if (texts := _texts(cell)) is not None}
    if not lists:
        return cells
    joined = pl.Series(
        ["\n".join(each[:1] if type == "link" else each) or None for each in lists.values()], dtype=pl.String
    )
    return cells.clone().scatter(list(lists), pl.select(escaped(pl.lit(joined))).to_series())


def _names_code(name: str) -> bool:
    last = "".join(names.words(name)[-1:])
    return last in ("id", "code") or bool(_KIND.fullmatch(last) or _KIND_CODE.fullmatch(names.key(name)))


def _are_shared_codes(name: str, cells: Cells, type: AttributeType) -> bool:
    """Whether the cells stand for groups, as those of `aisle_id` do, and neither measure nor identify."""
    key = names.key(name)
    if not _names_code(name) or key == "code" or _OWN_CODE.fullmatch(key):
        return False
    if type == "number" and any(each.str.contains(r"[.,]\d*[1-9]").any() for each in cells):
        return False
    if _KIND_CODE.fullmatch(key) or not key.endswith(("id", "code")):
        # `num_category` counts them, and `rank_in_category` orders them.
        return {"n", "num", "count", "in", "per", "by", "of"}.isdisjoint(names.words(name))
    hashes = pl.concat([each.filter(~each.str.contains(UNKNOWN)).hash() for each in cells])
    return hashes.n_unique() <= 0.75 * len(hashes)


def _type_without_odd_cells(name: str, cells: Cells) -> AttributeType | None:
    """Numbers or times stay so among any number of cells such as `Unknown`, and prices among fewer of any kind."""
    if _PRICE_WORDS.intersection(names.words(name)[-1:]):
        told = (each.filter(~each.str.contains(f"{UNKNOWN}|{PLACEHOLDER}")) for each in cells)
        if sum(2 * int(is_number(each).sum()) - len(each) for each in told) > 0:
            return "number"
    if not any(each.str.contains(PLACEHOLDER).any() for each in cells):
        return None
    type = column_type(name, _WithoutPlaceholders(cells), None)
    return type if type == "time" or (type == "number" and not _names_code(name)) else None


class _WithoutPlaceholders:
    def __init__(self, cells: Cells) -> None:
        self._cells = cells

    def __iter__(self) -> Iterator[pl.Series]:
        return (each.filter(~each.str.contains(PLACEHOLDER)) for each in self._cells)


def _list_mark(column: Column) -> str | None:
    """What parts the tags of a column that has no bars."""
    if names.names_tags(column.name):
        return None
    used: set[str] = set()
    for cells in column.all_cells():
        plain = cells.filter(~cells.str.contains(nested.LIST))
        used.update(mark for mark in "|," if plain.str.contains(mark, literal=True).any())
        if plain.str.replace_all(r"&#?\w+;", "").str.contains(";", literal=True).any():
            used.add(";")
    return None if "|" in used else next((mark for mark in ";," if mark in used), None)


def _with_bars(cells: pl.Series, mark: str) -> pl.Series:
    return cells.zip_with(cells.str.contains(nested.LIST), comma_lists.parted(cells, mark).list.join("|"))
