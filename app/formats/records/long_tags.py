"""Tags that come one to a row, with who gave them, as MovieLens has them."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter

import polars as pl

from app.formats import names
from app.formats.attributes import MAX_LABEL_LENGTH
from app.formats.cells.base import as_ids, id_faults
from app.formats.escaping import unescaped
from app.formats.options import ImportOptions
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.rows import RecordRows, Report
from app.formats.sources.archives import check_size
from app.formats.sources.base import bounded_rows
from app.formats.spill import Place, Spill, Spilled
from app.formats.tables.table import Table
from app.progress import Progress

TAGS_KEPT = 50
# The counts of all batches are read side by side, about this many bytes of each at a time.
_PAGE_BYTES = 2**16
_COUNT_BYTES = 200
# An id, a tag, how often the id has it, and the first line on which it does.
_Count = tuple[str, str, int, int]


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
    kept = Spill()
    places: dict[str, Place] = {}
    ranks: dict[str, tuple[int, int]] = {}
    with Spill() as spill:
        counts, size = [], 0
        for batch in table.batches({"id": id_at, "tag": tag_at}, progress):
            rows = sound_rows(batch, faults, report, options.strict)
            check_size(size := size + int(rows["tag"].estimated_size()))
            counts.append(_counted(rows.select("line", as_ids(pl.col("id")), unescaped(tag).str.to_lowercase()), spill))
        refuse_if_unusable(report)
        for id, own in groupby(heapq.merge(*counts), itemgetter(0)):
            commonest = heapq.nsmallest(TAGS_KEPT, _ranked(own))
            places[id], ranks[id] = kept.put({"tags": [text for _, text in commonest]}), commonest[0][0]
    columns = {"id": table.columns[id_at], "tags": table.columns[tag_at]}
    report.understood = {**table.understood(), "columns": columns, "types": {"tags": "tags"}}
    in_order = {id: places[id] for id in sorted(ranks, key=ranks.__getitem__)}
    return RecordRows(Spilled(in_order, kept.get), {"tags": "tags"}), report


def _counted(rows: pl.DataFrame, spill: Spill) -> Iterator[_Count]:
    """One batch's counts in order of id and tag. They wait on disk until they are asked for."""
    counts = rows.group_by("id", "tag").agg(pl.len(), pl.col("line").min()).sort("id", "tag")
    sizes = counts["id"].str.len_bytes() + counts["tag"].str.len_bytes() + _COUNT_BYTES
    pages = [spill.put(page.rows()) for page in bounded_rows(counts, sizes.cast(pl.Int64), _PAGE_BYTES)]
    return chain.from_iterable(map(spill.get, pages))


def _ranked(counts: Iterable[_Count]) -> Iterator[tuple[tuple[int, int], str]]:
    """Each of an item's tags after its rank, which is lower for a commoner tag and then for an earlier one."""
    for tag, group in groupby(counts, itemgetter(1)):
        _, _, times, lines = zip(*group, strict=True)
        yield (-sum(times), min(lines)), tag
