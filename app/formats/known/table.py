"""Applies the description of a known export to a table."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from app.errors import Invalid
from app.event_types import is_refund
from app.formats.known.description import HAS_CHILDREN, OF_PARENT, Export, Heading, parents_cell
from app.formats.known.parents import Parents
from app.formats.known.recognition import Headings, recognise
from app.formats.options import NO_COLUMN, ImportOptions
from app.formats.rows import Kind
from app.formats.sources.base import SAMPLE_ROWS, as_cells, unheard
from app.formats.spill import Spill
from app.formats.tables.header import given_position
from app.formats.tables.table import Table, cell_at, open_table
from app.progress import Progress
from app.values import RATING, AttributeType

_IS_SOUND = pl.col("fault").is_null()


@contextmanager
def open_described(path: Path, filename: str, kind: Kind, options: ImportOptions) -> Iterator["DescribedTable"]:
    with open_table(path, filename, kind, options) as table, Spill() as spill:
        export = None if options.known_export is False else recognise(table, kind)
        yield DescribedTable(table, export or Export("", (kind,)), options, spill)


class DescribedTable(Table):
    """The file's columns keep their positions, and any that the description adds come after them.

    Its `options` are the user's, with the description's in place of those that were not given. A file that is no
    known export has an empty description, and passes through as it is.
    """

    def __init__(self, table: Table, export: Export, options: ImportOptions, spill: Spill) -> None:
        vars(self).update(vars(table))
        self._table, self._export, self.columns = table, export, list(table.columns)
        self._in_file = Headings(table.columns)
        self._take_options(options)
        self._states = {name: rule for name, rule in export.states.items() if name not in self.columns}
        self.columns += self._states
        headings = Headings(self.columns)
        inherited = export.inheritance.headings if export.inheritance else None
        self._inherited = [name for name in table.columns if inherited and re.fullmatch(inherited, name, re.IGNORECASE)]
        # Rules work on a frame with a column for each of these.
        written = [*export.cleaned, *export.derived, *self._inherited, *self._fallbacks, *self._states]
        written += [export.repeated] if export.repeated else []
        read = export.names_read()
        of_parent = {name.removeprefix(OF_PARENT) for name in read if name.startswith(OF_PARENT)}
        own = {name.removeprefix(OF_PARENT) for name in read - {HAS_CHILDREN}}
        self._positions = {column: headings.position(column) for column in (*own, *written)}
        self._reads_children = HAS_CHILDREN in read
        self._written = {k: column for column in written if (k := self._positions[column]) is not None}
        self._passed_over = 0
        self._parents: Parents | None = None
        self._listed: pl.Series | None = None
        # The attribute that variants share, if the file has any variants.
        self.product_attribute: str | None = None
        if export.inheritance:
            self._parents = Parents(
                export.inheritance, sorted({*self._inherited, *of_parent}), self._cleaned(unheard), spill
            )
        if self._states or export.product:
            self._survey_items()
        if self._written or export.passed_over is not None:
            first = next((rows.head(SAMPLE_ROWS) for rows in self._described(unheard) if len(rows)), None)
            self.sample = [] if first is None else self._as_rows(first)["cells"].to_list()

    def _take_options(self, options: ImportOptions) -> None:
        export = self._export
        given = {name: value for name, value in options if name.endswith("_column") and value}
        self._given = {name: self._position_of_option(value) for name, value in given.items()}
        settled = {name.removesuffix("_column") for name in given}
        settled |= {"user"} if options.user else set()
        settled |= {"value"} if options.event_type == RATING else set()
        self._fallbacks: dict[Heading, pl.Expr] = {}
        self._roles: dict[str, int] = {}
        for role, column in export.roles.items():
            position, fallback = self._in_file.position(column), export.fallbacks.get(role)
            is_taken = position is not None and position in self._given.values()
            if role in settled or is_taken:
                continue
            if fallback is not None and any(name in self._in_file for name in fallback.meta.root_names()):
                self._fallbacks[column] = pl.coalesce(column, fallback)
                if position is None:
                    position = len(self.columns)
                    self.columns.append(column.partition("|")[0])
            if position is not None:
                self._roles[role] = position
        described = {f"{role}_column": str(k + 1) for role, k in self._roles.items()}
        self.options = options.model_copy(update=described)
        # Someone who gives the rows their types, or loads them as refunds, wants every one of them.
        wants_all = (
            options.type_column not in (None, NO_COLUMN)
            or is_refund(options.event_type)
            or options.event_type == RATING
        )
        self._undone = None if wants_all else export.undone
        named = vars(export.partial_refunds) if export.partial_refunds and not wants_all else {}
        found = {name: self._in_file.position(column) for name, column in named.items()}
        # The positions of the columns of `PartialRefunds` that the file has, by their fields' names.
        self.refund_columns = {name: position for name, position in found.items() if position is not None}

    def _position_of_option(self, value: str) -> int | None:
        """None for a column that the file does not have, which is refused later with the option's name."""
        try:
            return given_position(self.columns, "", value)
        except Invalid:
            return None

    @property
    def types(self) -> dict[str, AttributeType]:
        """For attributes that have no type yet."""
        found = ((self._in_file.position(column), type_) for column, type_ in self._export.types.items())
        return {self.columns[k]: type_ for k, type_ in found if k is not None and self.sampled(k)}

    def read_by_rules(self) -> set[int]:
        """The positions of the columns that decide refunds, or that stand in for a role's blank cells."""
        rules = [*self._fallbacks.values(), *([] if self._undone is None else [self._undone])]
        found = {self._in_file.position(name) for rule in rules for name in rule.meta.root_names()}
        amounts = self.refund_columns.values() if "refunded" in self.refund_columns else ()
        return {position for position in (*found, *amounts) if position is not None}

    def understood(self) -> dict[str, object]:
        found = {"export": self._export.name, "passed_over": self._passed_over}
        return self._table.understood() | {name: value for name, value in found.items() if value}

    def batches(self, wanted: Mapping[str, int], progress: Progress) -> Iterator[pl.DataFrame]:
        """In an export of orders, each row also says how it is `undone`, and has the `refund_columns`."""
        cells = {name: self._cell(k) for name, k in {**wanted, **self.refund_columns}.items()}
        if self._undone is not None:
            cells["undone"] = self._undone.cast(pl.Int8)
        return (rows.select("line", "fault", **cells) for rows in self._described(progress))

    def rows(self, progress: Progress) -> Iterator[pl.DataFrame]:
        return map(self._as_rows, self._described(progress))

    def _cell(self, position: int) -> pl.Expr:
        return pl.col(self._written[position]) if position in self._written else cell_at(position)

    def _as_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        cells = as_cells([self._cell(k) for k in range(len(self.columns))]) if self._written else "cells"
        return rows.select("line", cells, "fault")

    def _rewritten(self, rows: pl.DataFrame, rules: Mapping[Heading, pl.Expr]) -> pl.DataFrame:
        """A column may go by several names, and all of them get its new cells."""
        by_position = {k: rule for column, rule in rules.items() if (k := self._positions[column]) is not None}
        aliases = {column: by_position[k] for column, k in self._positions.items() if k in by_position}
        return rows.with_columns(rule.alias(column) for column, rule in {**rules, **aliases}.items())

    def _cleaned(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """The rows after the rules that need no parents."""
        export, above = self._export, None
        found = {column: self._in_file.position(column) for column in self._positions}
        cells = [(pl.lit(None, pl.String) if k is None else cell_at(k)).alias(column) for column, k in found.items()]
        for rows in self._table.rows(progress):
            rows = rows.with_columns(cells)
            if export.repeated and len(rows):
                filled = pl.col(export.repeated).forward_fill().fill_null(pl.lit(above, pl.String))
                rows = self._rewritten(rows, {export.repeated: filled})
                above = rows[export.repeated][-1]
            yield self._rewritten(rows, export.cleaned)

    def _described(self, progress: Progress) -> Iterator[pl.DataFrame]:
        export, passed_over = self._export, 0
        for rows in self._cleaned(progress):
            count = len(rows)
            if self._parents:
                inherited = {name: pl.coalesce(pl.col(name), parents_cell(name)) for name in self._inherited}
                rows = self._rewritten(self._parents.joined(rows, self._reads_children), inherited)
            states = {name: rule.fill_null(False).cast(pl.String) for name, rule in self._states.items()}
            rows = self._rewritten(rows, {**export.derived, **self._fallbacks, **states})
            if export.passed_over is not None and "item_column" not in self._given:
                rows = rows.filter(~(export.passed_over & _IS_SOUND))
            if self._listed is not None:
                rows = rows.filter(self._is_listed() | ~self._id().is_in(self._listed).fill_null(False))
            passed_over += count - len(rows)
            yield rows
        self._passed_over = passed_over

    def _id(self) -> pl.Expr:
        position = self._given.get("id_column", self._roles.get("id"))
        return pl.lit(None, pl.String) if position is None else self._cell(position)

    def _is_listed(self) -> pl.Expr:
        return pl.all_horizontal(pl.col("line").is_not_null(), *(pl.col(name) == "false" for name in self._states))

    def _survey_items(self) -> None:
        """Finds whether there are variants, and which ids are on sale.

        A draft that was copied from a product has its SKU, and must not take the product out of the lists.
        """
        at = self._in_file.position(self._export.product or "")
        product = pl.lit(None, pl.String) if at is None else self._cell(at)
        columns = {"id": self._id(), "product": product, "is_listed": self._is_listed()}
        found = [rows.filter(_IS_SOUND).select(**columns) for rows in self._described(unheard)]
        if not found:
            return
        items = pl.concat(found)
        self._listed = items.filter("is_listed")["id"].implode()
        if at is not None and items.drop_nulls().unique(["id", "product"])["product"].is_duplicated().any():
            self.product_attribute = self.columns[at]
