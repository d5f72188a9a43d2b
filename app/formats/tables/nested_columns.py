"""Makes columns such as `properties.product_id` of the objects in a file of ratings or events."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any, Protocol

import polars as pl

from app.formats import batching, names
from app.formats.cells import nested
from app.formats.options import ImportOptions
from app.formats.sources.base import CELLS, Row, as_text, kept_exactly, unheard
from app.progress import Progress

MAX_PATHS = 1_000
# Where no ids are found, this many paths become columns, so that the refusal and a preview can list them.
_SHOWN_PATHS = 30
_ITEM = names.ITEM[:5]
_ANY_ITEM = frozenset[str]().union(*_ITEM)
# For each role, the names that a plain column may have, and the surer ones that a key must have. Words such as
# `type`, `value` and `name` mean too many things inside an object.
_ROLES = {
    "user": (names.USER[:4], names.USER[:3]),
    "item": (names.ITEM, _ITEM),
    "time": (names.TIME, names.TIME[:2]),
    "type": (names.TYPE, names.TYPE[:1]),
    "order": (names.ORDER, names.ORDER[:2]),
    "price": (names.PRICE, names.PRICE),
    "title": (names.ITEM_TITLE, names.ITEM_TITLE[:1]),
}
_RATING = (names.RATING_VALUE, names.RATING_VALUE[:3])
_QUANTITY = (names.EVENT_VALUE, names.EVENT_VALUE[1:2])


class _Table(Protocol):
    columns: Row
    sample: list[Row]

    def rows(self, progress: Progress) -> Iterator[pl.DataFrame]: ...

    def understood(self) -> dict[str, object]: ...


class NestedColumns:
    """A table's columns, and after them the keys that an option names or that fill a role which no column does.

    A key that was found by its name is headed as in `product_id (properties)`, by which it is given its role.
    """

    def __init__(self, table: _Table, are_ratings: bool, options: ImportOptions) -> None:
        self._table = table
        # The heading of each path.
        self.paths: dict[str, str] = {}
        self.columns = table.columns
        self._parts_lists = False
        holders = {k for row in table.sample for k, cell in enumerate(row) if re.match(nested.OBJECTS, cell)}
        given = {
            option.removesuffix("_column"): name for option, name in options if option.endswith("_column") and name
        }
        asked = [name for name in given.values() if name not in table.columns and self._holder(name) is not None]
        if not (holders or asked or ("item" not in given and _items_may_come_later(table))):
            return
        plain = {names.key(name) for k, name in enumerate(table.columns) if k not in holders}
        wanted = {
            role: surer
            for role, (usual, surer) in (_ROLES | {"value": _RATING if are_ratings else _QUANTITY}).items()
            if role not in given and not any(plain & group for group in usual)
        }
        self._parts_lists = "item" in wanted or given.get("item", table.columns[0]) not in table.columns
        # A file whose ids are in objects is searched to its end, since each type of event has keys of its own.
        is_searched = self._parts_lists or bool(asked) or not any(plain & group for group in names.USER + names.ORDER)
        found = self._found(self._all_rows() if is_searched else table.sample)
        self.paths = {path: path for path in asked if path in found}
        self.paths |= {path: _heading(path) for path in found if _heading(path) in given.values()}
        item_parents = {_parent(given.get("item", ""))}
        for role, ranked in wanted.items():
            if role in ("user", "item"):
                best = _best(found, ranked)
            else:
                # Deeper down, a time or a quantity is likely to be that of something else. One in doubt is not read.
                beside_item = [path for path in found if _parent(path) in item_parents]
                best = _best(beside_item, ranked) or _best([p for p in found if _parent(p) in table.columns], ranked)
                best = best if len(best) == 1 else []
            self.paths = {path: _heading(path) for path in best} | self.paths
            if role == "item":
                item_parents = set(map(_parent, best))
                self.paths = {path: path for path in found[: 0 if best else _SHOWN_PATHS]} | self.paths
        self.columns = [*table.columns, *self.paths.values()]

    def understood(self) -> dict[str, object]:
        return self._table.understood()

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        holders = sorted({k for path in self.paths if (k := self._holder(path)) is not None})
        width = len(self._table.columns)
        for batch in self._table.rows(progress):
            held = batch.select(CELLS.list.get(k, null_on_oob=True).fill_null("").alias(str(k)) for k in holders)
            sizes = batch["cells"].list.join("").str.len_bytes() + len(self.columns) * batching.CELL_BYTES
            lines = (
                (row, size, [line.get(path) for path in self.paths])
                for row, (cells, size) in enumerate(zip(held.iter_rows(), sizes.to_list(), strict=True))
                for line in self._lines(zip(holders, cells, strict=True))
            )
            # Each line of an order repeats the order's row, so the size is bounded anew.
            for part in batching.bounded(lines, itemgetter(1)):
                rows, _, values = zip(*part, strict=True)
                own = (CELLS.list.get(k, null_on_oob=True).fill_null("") for k in range(width))
                added = map(_cells, zip(*values, strict=True))
                yield batch[list(rows)].with_columns(cells=pl.concat_list(*own, *added))

    def _holder(self, path: str) -> int | None:
        return next((k for k, name in enumerate(self._table.columns) if path.startswith(f"{name}.")), None)

    def _all_rows(self) -> Iterator[Row]:
        for batch in self._table.rows(unheard):
            yield from batch["cells"].to_list()

    def _found(self, rows: Iterable[Row]) -> list[str]:
        found: dict[str, None] = {}
        for row in rows:
            for line in self._lines(enumerate(row[: len(self._table.columns)])):
                if not line.keys() <= found.keys():
                    new = [path for path, value in line.items() if path not in found and not isinstance(value, list)]
                    found |= dict.fromkeys(islice(new, MAX_PATHS - len(found)))
        return [path for path in found if path not in self._table.columns]

    def _lines(self, cells: Iterable[tuple[int, str]]) -> Iterator[dict[str, Any]]:
        """A row's values by path, once for each member of its list of products if it has one."""
        values: dict[str, Any] = {}
        for position, cell in cells:
            if cell.startswith(("{", "[")):
                name, value = self._table.columns[position], nested.parsed(cell)
                record = None if _are_products(value) else nested.as_object(value)
                values.update([(name, value)] if record is None else nested.fields(record, name))
        path = next((path for path, value in values.items() if _are_products(value)), "") if self._parts_lists else ""
        if not path:
            yield values
            return
        # In an object, a product's keys stand beside the list, where events about one product have theirs.
        beside = path if path in self._table.columns else _parent(path)
        for product in values.pop(path):
            yield values | dict(nested.fields(product, beside)) if isinstance(product, dict) else values


def _items_may_come_later(table: _Table) -> bool:
    """Whether no column names the items, and one that is empty in the first rows may hold them further down."""
    if any(names.key(name) in group for name in table.columns for group in names.ITEM):
        return False
    filled = {k for row in table.sample for k, cell in enumerate(row) if cell not in ("", "[]")}
    return not filled.issuperset(range(len(table.columns)))


def _are_products(value: Any) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    return any(names.key(key) in _ANY_ITEM for key in value[0])


def _parent(path: str) -> str:
    return path.rpartition(".")[0]


def _heading(path: str) -> str:
    """`user.id` gives its role as it is, and `data.user.id` is headed `user.id (data)`."""
    *outer, key = path.rsplit(".", 2 if names.key(path.rpartition(".")[2]) == "id" else 1)
    if names.key(key) == "id":
        key = f"{outer.pop()}.{key}"
    return f"{key} ({outer[0]})" if outer else key


def _best(paths: list[str], ranked: names.Ranked) -> list[str]:
    """The least deep of the paths that have the surest of these names."""
    found = next(filter(None, ([p for p in paths if names.key(_heading(p)) in group] for group in ranked)), [])
    least = min((path.count(".") for path in found), default=0)
    return [path for path in found if path.count(".") == least]


def _cells(values: tuple[Any, ...]) -> pl.Expr:
    texts = pl.lit(pl.Series([as_text(value) for value in values], dtype=pl.String))
    are_strings = pl.Series([isinstance(value, str) for value in values])
    return pl.when(are_strings).then(kept_exactly(texts)).otherwise(texts)
