"""Leaves bad rows out, keeps account of them, and refuses a file that has too many."""

import polars as pl

from app.errors import Invalid
from app.formats.rows import Report

MAX_LISTED = 100
# Whether a row is bad, and why.
Fault = tuple[pl.Expr, pl.Expr]


def sound_rows(rows: pl.DataFrame, faults: list[Fault], report: Report, strict: bool) -> pl.DataFrame:
    """The rows that have none of these faults, nor one in their `fault` column."""
    faults = [(pl.col("fault").is_not_null(), pl.col("fault")), *faults]
    is_bad = rows.select(pl.any_horizontal(test for test, _ in faults).fill_null(False)).to_series()
    report.read += len(rows)
    if not is_bad.any():
        return rows
    bad = rows.filter(is_bad)
    report.rejected += len(bad)
    reason = pl.coalesce(pl.when(test).then(why) for test, why in faults)
    listed = bad.head(MAX_LISTED - len(report.rejections)).select("line", reason=reason)
    report.rejections += [f"line {line}: {why}".replace("\0", "\\0") for line, why in listed.iter_rows()]
    if strict:
        raise Invalid(f"The file has a bad row, {report.rejections[0]}. Correct it, or turn strict off to skip it.")
    return rows.filter(~is_bad)


def refuse_if_unusable(report: Report) -> None:
    if not report.read:
        raise Invalid("The file is empty: it has no rows of data.")
    if report.rejected * 2 > report.read:
        raise Invalid(
            f"{report.rejected:,} of {report.read:,} rows are bad: {'; '.join(report.rejections[:3])}. "
            "Correct them, or set the delimiter and column options if the file was misunderstood."
        )
