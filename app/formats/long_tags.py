"""Tags that come one to a row, with who gave them, as MovieLens has them."""

import polars as pl

from app.formats import names
from app.formats.attributes import MAX_LABEL_LENGTH
from app.formats.cells import as_ids, id_faults
from app.formats.options import ImportOptions
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.rows import RecordRows, Report
from app.formats.table import Table
from app.progress import Progress

TAGS_KEPT = 50


def tag_position(table: Table) -> int | None:
    keys = [names.key(name) for name in table.columns]
    has_user = any(key in group for key in keys for group in names.USER[:2])
    return keys.index("tag") if has_user and "tag" in keys else None


def read_long_tags(
    table: Table, id_at: int, tag_at: int, options: ImportOptions, progress: Progress
) -> tuple[RecordRows, Report]:
    """Each item gets its commonest tags, in lower case, as the attribute `tags`."""
    report, tag = Report(), pl.col("tag")
    faults = [
        (pl.col("id").is_null() | tag.is_null(), pl.lit("the id or the tag is blank")),
        (
            (tag.str.len_chars() > MAX_LABEL_LENGTH) | tag.str.contains("\x00"),
            pl.lit("the tag is too long, or holds NUL"),
        ),
        *id_faults("id", "id", "id"),
    ]
    batches = table.batches({"id": id_at, "tag": tag_at}, progress)
    rows = pl.concat(
        sound_rows(batch, faults, report, options.strict).select(as_ids(pl.col("id")), tag.str.to_lowercase())
        for batch in batches
    )
    refuse_if_unusable(report)
    counted = rows.group_by("id", "tag", maintain_order=True).len().sort("len", descending=True, maintain_order=True)
    by_item = counted.group_by("id", maintain_order=True).agg(tag.head(TAGS_KEPT))
    columns = {"id": table.columns[id_at], "tags": table.columns[tag_at]}
    report.understood = {**table.understood(), "columns": columns, "types": {"tags": "tags"}}
    return RecordRows({id_: {"tags": tags} for id_, tags in by_item.iter_rows()}, {"tags": "tags"}), report
