"""One order on each line, with its items side by side, as a source of order lines."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator

import polars as pl

from app.errors import Invalid
from app.formats import names
from app.formats.names import Role, Roles
from app.formats.options import NO_COLUMN, ImportOptions
from app.formats.sources.base import CELLS, Row, Source
from app.formats.tables import contents
from app.formats.tables.header import given_position, is_figure
from app.progress import Progress

_NUMBERED = r"(item|product|article|sku)(id|name)?\d+"
_LISTING = r"(item|product|article|sku)(id|name)?(s|list)?|basket|cart"
_NAMES: dict[Role, names.Ranked] = {
    "order": (*names.ORDER[:2], frozenset({"order", "tid", "id"})),
    "user": names.USER,
    "time": names.TIME,
}
# A comment, a spreadsheet's note of the delimiter, or the fence of a block of Markdown.
_REMARK = r"^(# |sep=|```)"
_ITEM = pl.col("item")


class Baskets:
    def __init__(self, source: Source, lines: list[int], rows: list[Row], options: ImportOptions) -> None:
        self.source = source
        if source.columns is not None:
            lines, rows = [0, *lines], [source.columns, *rows]
        elif start := _first_below_titles(lines, rows):
            lines, rows = lines[start:], rows[start:]
        at = 0 if source.columns is not None else _header_index(rows, options)
        self._header, self._after = ([], lines[0] - 1) if at is None else (rows[at], lines[at])
        body = rows if at is None else rows[at + 1 :]
        self._width = max(map(len, rows))
        self._sample = [[row[k] for row in body if k < len(row) and row[k]] for k in range(self._width)]
        self._others = self._other_columns(options)
        free = [k for k in range(self._width) if k not in self._others.values()]
        self._is_ticked = bool(self._header) and all(not (c := self._sample[k]) or contents.are_flags(c) for k in free)
        self._is_ticked &= len(free) > 1 and not _numbered(self._header)
        self._items = None if self._is_ticked else self._named_items(free)
        self._skipped = list(self._others.values()) + self._leading_count(body, free, options)
        self._mark = self._list_mark(self._items or free)
        self.columns: Row = list(dict.fromkeys(["order", "item", *self._others]))
        self.roles: Roles = {role: self.columns.index(role) for role in ("order", "item", *self._others)}

    def _other_columns(self, options: ImportOptions) -> Roles:
        found: Roles = {}
        columns = self._header or [f"column_{k + 1}" for k in range(self._width)]
        for role, ranked in _NAMES.items():
            if (given := getattr(options, f"{role}_column")) and given != NO_COLUMN:
                found[role] = given_position(columns, role, given)
            elif not given:
                named = [k for group in ranked for k, name in enumerate(self._header) if names.key(name) in group]
                if role == "time":
                    named += [k for k, cells in enumerate(self._sample[:3]) if contents.are_dates(cells)]
                found |= {role: named[0]} if named else {}
        if options.item_column:
            found["item"] = given_position(columns, "item", options.item_column)
        self._given_items = [found.pop("item")] if "item" in found else None
        return found

    def _named_items(self, free: list[int]) -> list[int] | None:
        """None where every other cell of a line is an item."""
        listing = [k for k in free if k < len(self._header) and re.fullmatch(_LISTING, names.key(self._header[k]))]
        # Rows that run on past a heading such as `items` have their items side by side.
        runs_on = any(self._sample[len(self._header) :])
        return self._given_items or _numbered(self._header) or (None if runs_on else listing) or None

    def _leading_count(self, body: list[Row], free: list[int], options: ImportOptions) -> list[int]:
        """A first column of numbers before words is the count of the items, or the id of an order or a user."""
        if self._items or self._is_ticked or not free or free[0] != 0:
            return []
        if self._header and not self._header[0]:
            return [0]
        later = [cell for k in free[1:] for cell in self._sample[k]]
        if not all(map(is_figure, self._sample[0])) or not contents.mostly(not is_figure(cell) for cell in later):
            return []
        if all(row[0] == str(sum(map(bool, row[1:]))) for row in body):
            return [0]
        if options.order_column == NO_COLUMN:
            return []
        raise Invalid(
            "The first column holds numbers, and the others words. Set order_column or user_column to 1, "
            "or order_column to none if those numbers are items."
        )

    def _list_mark(self, positions: list[int]) -> str | None:
        """What parts the items, where one cell holds them all."""
        filled = [self._sample[k] for k in positions if self._sample[k]]
        if len(filled) != 1:
            return None
        spaces = " " if all(re.search(r"\d", word) for cell in filled[0] for word in cell.split()) else ""
        return next((mark for mark in f"|;,{spaces}" if any(mark in cell for cell in filled[0])), "|")

    def understood(self) -> dict[str, object]:
        return {**self.source.understood(), "layout": "baskets"}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        count, is_remark = 0, CELLS.list.first().str.contains(_REMARK) & (self.source.columns is None)
        others = {role: CELLS.list.get(k, null_on_oob=True).fill_null("") for role, k in self._others.items()}
        for batch in self.source.batches(progress):
            rows = batch.filter(pl.col("line") > self._after, ~is_remark.fill_null(False)).with_columns(**others)
            if "fault" not in rows:
                rows = rows.with_columns(fault=pl.lit(None, pl.String))
            if "order" not in others:
                rows = rows.with_columns(order=_order_ids(rows, count))
            count += len(rows)
            yield self._order_lines(rows).select("line", "fault", cells=pl.concat_list(self.columns))

    def _order_lines(self, rows: pl.DataFrame) -> pl.DataFrame:
        position, is_bad = pl.col("position"), pl.col("fault").is_not_null()
        unread = rows.filter(is_bad).drop("cells").with_columns(item=pl.lit(""))
        lines = (
            rows.filter(~is_bad)
            .with_columns(position=pl.int_ranges(CELLS.list.len()))
            .explode("cells", "position")
            .filter(position.is_in(self._items) if self._items else ~position.is_in(self._skipped))
            .with_columns(item=CELLS.str.strip_chars())
        )
        if self._is_ticked:
            label = pl.lit(pl.Series([*self._header, ""])).gather(position.clip(0, len(self._header)))
            lines = lines.filter(~_ITEM.str.to_lowercase().is_in(["", *contents.NO])).with_columns(item=label)
        elif self._mark:
            is_list = _ITEM.str.contains(r"(?s)^[\[{].*[\]}]$")
            bare = pl.when(is_list).then(_ITEM.str.replace_all(r"""^.\s*["']?|["']?\s*.$""", "")).otherwise(_ITEM)
            parts = bare.str.replace_all(r"""["'],\s*["']""", ",").str.split(self._mark)
            lines = lines.with_columns(item=parts).explode("item").with_columns(_ITEM.str.strip_chars())
        lines = lines.filter(~_ITEM.is_in(["", "NaN", "nan", "NULL"])).select(unread.columns)
        return pl.concat([lines, unread]).sort("line", maintain_order=True) if len(unread) else lines


def are_evident_baskets(rows: list[Row]) -> bool:
    """True under headings such as `Item 1` to `Item 9`. Lines that only look like baskets are refused."""
    if any(len(_numbered(row)) > 2 for row in rows[:5]):
        return True
    widths = Counter(max((k + 1 for k, cell in enumerate(row) if cell), default=0) for row in rows)
    if len(widths) < 3 or max(widths.values()) > 0.6 * len(rows):
        return False
    # Long rows may leave out a value, a time or a type at their end.
    ends = [[row[k] for row in rows if k < len(row) and row[k]] for k in range(2, min(max(widths), 5))]
    has_time = any(contents.are_dates(c) or contents.are_numeric_times(c, contents.SINCE_1990) for c in ends)
    if max(widths) <= 5 and (has_time or any(map(contents.are_event_types, ends))):
        return False
    raise Invalid(
        "The lines differ in length, as if each were one order with its items side by side. If so, set layout to "
        "baskets. If each line is one event, set layout to long."
    )


def _numbered(header: Row) -> list[int]:
    """The columns with headings such as `Item 1`, if they count up from the start as no basket's items would."""
    found = [k for k, name in enumerate(header) if re.fullmatch(_NUMBERED, names.key(name))]
    numbers = sorted(int(re.sub(r"\D", "", names.key(header[k]))[:9]) for k in found)
    return found if numbers in (list(range(start, start + len(found))) for start in (0, 1)) else []


def _first_below_titles(lines: list[int], rows: list[Row]) -> int:
    """A title looks like a basket of one item. It is told by the only blank line, which parts it from the rest."""
    gaps = [k for k in range(1, len(lines)) if lines[k] > lines[k - 1] + 1]
    has_title = len(gaps) == 1 and gaps[0] <= min(3, len(rows) - 3) and not any(rows[0][1:])
    start = gaps[0] if has_title else 0
    return next((k for k in range(start, len(rows)) if not re.match(_REMARK, rows[k][0])), start)


def _header_index(rows: list[Row], options: ImportOptions) -> int | None:
    if options.header is not None:
        return 0 if options.header else None
    for index, row in enumerate(rows[:5]):
        keys, later = [names.key(cell) for cell in row if cell], rows[index + 1 :]
        if any(cell in other for other in later for cell in row if cell and not is_figure(cell)):
            return None
        has_names = any(re.fullmatch(_LISTING, key) or key in names.ORDER[0] | names.USER[0] for key in keys)
        is_widest = len(keys) > 1 and all(len(other) <= len(row) for other in later)
        cells = [cell for other in later for cell in other[1:] if cell]
        is_over_flags = contents.are_flags(cells) and not contents.are_flags(row[1:])
        is_counting = keys == [str(k) for k in range(len(keys))] and not any(map(is_figure, cells))
        if has_names or (is_widest and (len(_numbered(row)) > 1 or is_over_flags or is_counting)):
            return index
    return None


def _order_ids(rows: pl.DataFrame, before: int) -> pl.Series:
    """A basket's place and a checksum of its cells, so that it is the same order when its file is loaded again."""
    cells = CELLS.list.eval(pl.element().str.strip_chars()).list.join("\t").str.strip_chars()
    texts = enumerate(rows.select(cells).to_series().fill_null(""), before + 1)
    return pl.Series([f"{place}-{zlib.crc32(text.encode()):08x}" for place, text in texts], dtype=pl.String)
