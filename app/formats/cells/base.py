"""What the readers of ids, numbers and times have in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from app.formats.escaping import unescaped
from app.formats.options import ImportOptions
from app.values import MAX_ID_LENGTH

# How databases, spreadsheets and people say that a number or a time is not known. `-` and `NULL` may come escaped.
UNKNOWN = (
    r"(?i)^'?(n/?a|nan|nat|null|none|\\N|[-–—?]|#[a-z/0]+[!?]?|"
    r"(0000-00-00|0001-01-01)([ T]00:00:00(Z| \+0000 UTC)?)?)$"
)
# Words that people put where a number or a time is wanting. Unlike those above, they are reported.
PLACEHOLDER = (
    r"(?i)^'?(unknown|unspecified|undefined|unrated|missing|tb[acd]|pending|var(ies|ious)( with device)?|no data|"
    r"not (yet )?(available|applicable|known|rated|set|specified)|(price )?on request|n\.a\.|\?+|-+)$"
)
# A long number as a spreadsheet shows it, with its last digits lost.
ROUNDED = r"^\d[.,]\d+[eE]\+\d\d$"


@dataclass(frozen=True)
class Column:
    """A column that is read in batches. Where a cell has two readings, all its cells are consulted."""

    name: str
    all_cells: Callable[[], Iterable[pl.Series]]
    options: ImportOptions
    delimiter: object


def as_ids(cells: pl.Expr) -> pl.Expr:
    """Ids stay text, less the `.0` that spreadsheets and data frames add to whole numbers."""
    return unescaped(cells.str.replace(r"^([0-9]+)\.0+$", "$1"))


def id_faults(column: str, role: str, as_written: str) -> list[tuple[pl.Expr, pl.Expr]]:
    ids = pl.col(column)
    return [
        (ids.str.len_chars() > MAX_ID_LENGTH, pl.lit(f"the {role} is over {MAX_ID_LENGTH} characters long")),
        (ids.str.contains(r"^\.\.?$|\x00"), pl.lit(f"the {role} cannot be '.' or '..', or hold NUL")),
        (
            pl.col(as_written).str.contains(ROUNDED),
            about(ids, f"the {role}", "was rounded by a spreadsheet"),
        ),
    ]


def about(cells: pl.Expr, subject: str, fault: str) -> pl.Expr:
    """A reason that quotes the cell."""
    return pl.concat_str(pl.lit(f"{subject} '"), cells.str.head(60), pl.lit(f"' {fault}"))


def is_missing(cells: pl.Expr, options: ImportOptions) -> pl.Expr:
    """Whether a cell holds the `missing` value: 99 also stands for 99.0 and 99,0."""
    if options.missing is None:
        return pl.lit(False)
    cells, missing = unescaped(cells), pl.lit(options.missing.strip())
    number, missing_number = (each.str.replace(",", ".").cast(pl.Float64, strict=False) for each in (cells, missing))
    return ((cells.fill_null("") == missing) | (number == missing_number)).fill_null(False)
