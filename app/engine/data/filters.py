"""Which items a filter lets through, by their attributes as they are now."""

import operator
import re
from collections import defaultdict
from functools import reduce
from typing import Any

import numpy as np
from lark import Token

from app.engine.arrays import Floats, Mask
from app.engine.data.catalog import Catalog
from app.engine.data.filter_syntax import parse, unquoted
from app.engine.runtime.cache import DERIVED
from app.errors import Invalid, choices
from app.values import as_duration, as_time

ORDERED = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Column:
    """One attribute of every item. `id` is the item's own id, unless an attribute has that name."""

    def __init__(self, catalog: Catalog, name: str) -> None:
        if name not in catalog.types and name != "id":
            raise Invalid(f"There is no attribute {name!r}. {choices(name, catalog.types)}")
        self.name, self.type = name, catalog.types.get(name, "id")
        values: list[Any] = [item.attributes.get(name) if name in catalog.types else item.key for item in catalog.items]
        if self.type == "time":
            values = [value and as_time(value) for value in values]
        self.present: Mask = np.array([value is not None for value in values], bool)
        self.numbers: Floats | None = np.array(values, np.float64) if self.type in ("number", "time", "flag") else None
        # For each item its values, and for each value its items.
        self.values = [
            () if value is None or self.type == "vector" else value if self.type == "tags" else (value,)
            for value in values
        ]
        holders = defaultdict(list)
        for item, own in enumerate(self.values):
            for value in own:
                holders[value].append(item)
        # An array is the quicker to index with, and the larger for a few.
        self.holders = {value: items if len(items) < 20 else np.array(items) for value, items in holders.items()}

    def operand(self, token: Token, now: int) -> Any:
        text = unquoted(token)
        try:
            if self.type == "time" and token.type == "NOW":
                offset = re.search(r"([+-])\s*(\S+)", text.lower())
                return now + (int(f"{offset[1]}1") * as_duration(offset[2]) if offset else 0)
            # A small number is a year to whoever wrote it, and not a moment in 1970.
            if self.type == "time" and token.type == "NUMBER" and abs(float(text)) < 1e5:
                raise Invalid(f'{self._at(token)}. Write a date in quotes, such as "2021-01-01".')
            if self.type == "time":
                return as_time(float(text) if token.type == "NUMBER" else text)
            if self.numbers is not None:
                return (
                    text.lower() == "true"
                    if token.type == "FLAG"
                    else int(text)
                    if text.isdigit() and len(text) < 20
                    else float(text)
                )
            if token.type != "NOW" and self.type != "vector":
                return text
        except ValueError:
            pass
        raise Invalid(f"{self._at(token)}, and cannot be compared with {token}.")

    def among(self, tokens: list[Token], now: int) -> Mask:
        mask = np.zeros(len(self.present), bool)
        for token in tokens:
            mask[self.holders.get(self.operand(token, now), [])] = True
        return mask

    def ordered(self, sign: str, token: Token, now: int) -> Mask:
        if self.numbers is None:
            raise Invalid(f"{self._at(token)}, which has no order. Use =, != or IN.")
        return np.asarray(ORDERED[sign](self.numbers, self.operand(token, now)))

    def _at(self, token: Token) -> str:
        return f"In the filter at position {(token.start_pos or 0) + 1}, {self.name!r} is of type {self.type}"


def column(catalog: Catalog, name: str) -> Column:
    return DERIVED.get(catalog, name, lambda: Column(catalog, name), _size)


def _size(values: Column) -> int:
    return 80 * len(values.present) + 200 * len(values.holders) + 40 * sum(map(len, values.holders.values()))


def matching(text: str, catalog: Catalog, now: int) -> Mask:
    """A blank filter lets everything through. A comparison with a missing value fails, so its opposite holds."""

    return np.asarray(_evaluate(parse(text), catalog, now)) if text.strip() else np.ones(len(catalog), bool)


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
        return values.among(parts[1].children, now) ^ (node.data == "not_among")
    if node.data == "between":
        return values.ordered(">=", parts[1], now) & values.ordered("<=", parts[2], now)
    if parts[1] in ORDERED:
        return values.ordered(parts[1], parts[2], now)
    return values.among([parts[2]], now) ^ (parts[1] == "!=")
