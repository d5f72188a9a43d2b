"""Which items a filter lets through, by their attributes as they are now."""

import operator
import re
from functools import reduce
from typing import Any

import numpy as np
from lark import Token

from app.engine.arrays import Mask
from app.engine.data.catalog import WIDE_CATALOG, Catalog
from app.engine.data.columns import Column, column, has_column
from app.engine.data.filter_syntax import attributes_in, parse, unquoted
from app.engine.runtime.cache import DERIVED
from app.errors import Invalid
from app.values import SECOND, as_duration, as_time

ORDERED = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _operand(values: Column, token: Token, now: int) -> Any:
    """A filter's literal, in the form in which the column holds its values."""
    text = unquoted(token)
    try:
        if values.type == "time" and token.type == "NOW":
            offset = re.search(r"([+-])\s*(\S+)", text.lower())
            return now + (int(f"{offset[1]}1") * as_duration(offset[2]) if offset else 0)
        # A small number is a year to whoever wrote it, and not a moment in 1970.
        if values.type == "time" and token.type == "NUMBER" and abs(float(text)) < 1e5:
            raise Invalid(f'{_at(values, token)}. Write a date in quotes, such as "2021-01-01".')
        if values.type == "time":
            return as_time(float(text) if token.type == "NUMBER" else text)
        if values.numbers is not None and token.type == "FLAG":
            return text.lower() == "true"
        if values.numbers is not None:
            return int(text) if text.isdigit() and len(text) < 20 else float(text)
        if token.type != "NOW" and values.type != "vector":
            return text
    except ValueError:
        pass
    raise Invalid(f"{_at(values, token)}, and cannot be compared with {token}.")


def _among(values: Column, tokens: list[Token], catalog: Catalog, now: int) -> Mask:
    """A value that no item has as it is written stands for those that differ from it only in letter case.

    Concealed items have no say in that. They would empty a list for no visible cause, and so give themselves away.
    """
    mask = np.zeros(len(values.present), bool)
    for token in tokens:
        holders = values.holders(value := _operand(values, token, now))
        mask[holders] = True
        if not len(holders) or (catalog.revealed[holders[0]] > now and catalog.revealed[holders].min() > now):
            for spelling in values.spellings(value):
                mask[values.holders(spelling)] = True
    return mask


def _ordered(values: Column, sign: str, token: Token, now: int) -> Mask:
    if values.numbers is None:
        raise Invalid(f"{_at(values, token)}, which has no order. Use =, != or IN.")
    return np.asarray(ORDERED[sign](values.numbers, _operand(values, token, now)))


def _at(values: Column, token: Token) -> str:
    return f"In the filter at position {(token.start_pos or 0) + 1}, {values.name!r} is of type {values.type}"


def matching(text: str, catalog: Catalog, now: int) -> Mask:
    """For each item, whether it passes the filter. `now` is the time that the word `now` stands for.

    A blank filter lets everything through. A comparison with a missing value fails, so its opposite holds.
    The caller must not change the array. In a wide catalog it is shared by the lists of the same second.
    """
    if not text.strip():
        return np.ones(len(catalog), bool)
    if len(catalog) <= WIDE_CATALOG:
        return np.asarray(_evaluate(parse(text), catalog, now))
    second, passing = DERIVED.peek(catalog, ("filter", text)) or (None, None)
    if second != now // SECOND:
        passing = _evaluate(parse(text), catalog, now)
        DERIVED.put(catalog, ("filter", text), (now // SECOND, passing), len(passing))
    return np.asarray(passing)


def is_quick_to_match(text: str, catalog: Catalog) -> bool:
    """Whether the filter needs no column that would take long to build or to bring up to date."""
    return not text.strip() or all(has_column(catalog, name) for name in attributes_in(text))


def _evaluate(node: Any, catalog: Catalog, now: int) -> Any:
    parts = node.children
    if node.data in ("either", "both"):
        masks = (_evaluate(part, catalog, now) for part in parts)
        return reduce(np.logical_or if node.data == "either" else np.logical_and, masks)
    if node.data == "opposite":
        return ~_evaluate(parts[0], catalog, now)
    values = column(catalog, unquoted(parts[0]))
    if node.data in ("missing", "present"):
        return values.present ^ (node.data == "missing")
    if node.data in ("among", "not_among"):
        return _among(values, parts[1].children, catalog, now) ^ (node.data == "not_among")
    if node.data == "between":
        return _ordered(values, ">=", parts[1], now) & _ordered(values, "<=", parts[2], now)
    if parts[1] in ORDERED:
        return _ordered(values, parts[1], parts[2], now)
    return _among(values, [parts[2]], catalog, now) ^ (parts[1] == "!=")
