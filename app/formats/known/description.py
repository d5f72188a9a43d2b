"""The terms in which an export is described.

A `Heading` is a column's name, or several that are parted by `|`, of which the first that the file has is meant. Letter
case, spaces and punctuation do not matter. Rules are Polars expressions over `cell(column)`, which is trimmed text, and
null where the cell is blank or the file has no such column. So a description needs no column but its `marks`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import polars as pl

from app.formats.names import Role
from app.formats.rows import Kind
from app.values import AttributeType

Heading = str
OF_PARENT = "parent:"
# Whether another row of the file names this one as its parent.
HAS_CHILDREN = "has:children"
cell = pl.col


def parents_cell(column: Heading) -> pl.Expr:
    return pl.col(OF_PARENT + column)


def is_one_of(cells: pl.Expr, *words: str) -> pl.Expr:
    """The words are given in lower case, and match in any. A blank cell is none of them."""
    return cells.str.to_lowercase().is_in(words).fill_null(False)


class Undone(IntEnum):
    """Why an order line is no purchase. A higher reason is less likely to be reversed later."""

    NO = 0
    UNPAID = 1
    CANCELLED = 2
    REFUNDED = 3

    def where(self, condition: pl.Expr) -> pl.Expr:
        return pl.when(condition).then(self.value).otherwise(Undone.NO.value)


@dataclass(frozen=True)
class PartialRefunds:
    """The columns that say how much of a whole order was refunded, and how much it had cost."""

    refunded: Heading
    total: Heading
    shipping: Heading
    subtotal: Heading
    # A quantity from which returned units have been taken already.
    net_quantity: Heading = ""


@dataclass(frozen=True)
class Inheritance:
    """A blank cell takes the value that its row's parent has, wherever in the file that row is."""

    # The name by which a row refers to its parent.
    parent: pl.Expr
    # The names that a row goes by. Rows that share one are read as one parent, with the first value of each column.
    names: tuple[pl.Expr, ...]
    # A regular expression for the whole of each heading that is inherited, in any letter case.
    headings: str


@dataclass(frozen=True)
class Export:
    """One shape of file. Its rules are applied in the order in which they stand here."""

    name: str
    kinds: tuple[Kind, ...]
    # A file is this export if it has all of the `marks`, and not the column `unless`.
    marks: tuple[Heading, ...] = ()
    unless: Heading = ""
    # A file with no header is this export if its first columns match these regular expressions.
    patterns: tuple[str, ...] = ()

    # What a user would otherwise have to say. An option or a type that they do give wins.
    roles: Mapping[Role, Heading] = field(default_factory=dict)
    types: Mapping[Heading, AttributeType] = field(default_factory=dict)

    # A column in which a blank cell repeats the one above.
    repeated: Heading | None = None
    # What the cells of these columns mean. A name that the file does not have holds a value for later rules.
    cleaned: Mapping[Heading, pl.Expr] = field(default_factory=dict)
    inheritance: Inheritance | None = None
    # Like `cleaned`, for values that depend on the row's parent or children.
    derived: Mapping[Heading, pl.Expr] = field(default_factory=dict)
    # What stands in for a role's blank cell, or for its whole column.
    fallbacks: Mapping[Role, pl.Expr] = field(default_factory=dict)
    # The rows that are no records, such as those of a product's further pictures.
    passed_over: pl.Expr | None = None
    # Which items are `hidden` or `withdrawn`.
    states: Mapping[str, pl.Expr] = field(default_factory=dict)
    # Each order line's `Undone`.
    undone: pl.Expr | None = None
    partial_refunds: PartialRefunds | None = None
    # The column whose value the variants of one product share.
    product: Heading | None = None

    def names_read(self) -> set[str]:
        """The columns that the rules read, those of a parent with their prefix, and perhaps `HAS_CHILDREN`."""
        rules = [*self.cleaned.values(), *self.derived.values(), *self.fallbacks.values(), *self.states.values()]
        rules += [rule for rule in (self.passed_over, self.undone) if rule is not None]
        if self.inheritance:
            rules += [self.inheritance.parent, *self.inheritance.names]
        read = {name for rule in rules for name in rule.meta.root_names()}
        return read | {self.repeated} if self.repeated else read
