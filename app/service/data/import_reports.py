"""What an import reports of each file."""

from itertools import islice
from typing import Any, NotRequired

from typing_extensions import TypedDict

from app.formats.rows import Kind, Report
from app.service.data.events import Counting

Result = dict[str, Any]
WARNINGS = {
    "outdated": "{:,} of the ratings are older than the stored ones, which stay.",
    "duplicates": "{:,} of the rows have an event id that has been seen, and were left out.",
    "erased": "{:,} of the rows are of erased users, and are not dated after the erasure. They were left out.",
}
# Each of these is followed by the ids and names of the items.
ITEM_WARNINGS = {
    "hidden": "These order lines are no products, so they come in hidden: {}. "
    'To have one listed, send {{"hidden": false}} to PATCH /v1/datasets/DATASET/items/ID, or import a file of items '
    "that has it.",
    "unhidden": "These were hidden as order lines that are no products, and are shown again since this file has "
    'them: {}. To hide one for good, send {{"hidden": true}} to PATCH /v1/datasets/DATASET/items/ID.',
}
ITEMS_NAMED = 100
LEFT_OUT_IF_NONE = (*WARNINGS, *ITEM_WARNINGS, "new_event_types")


class ImportResult(TypedDict):
    """`read` is the sum of `stored`, `merged` and `rejected`."""

    kind: Kind
    filename: str
    read: int
    stored: int
    merged: int
    rejected: int
    replaced: int | None
    outdated: NotRequired[int]
    """Of the merged rows, the ratings that are older than the stored ones."""
    duplicates: NotRequired[int]
    """Of the merged rows, those whose event id has been seen."""
    erased: NotRequired[int]
    """Of the rejected rows, those that would have brought an erased user back."""
    new_event_types: NotRequired[dict[str, Counting]]
    hidden: NotRequired[dict[str, str]]
    """By id, the names of the new items that came in hidden, since they are postage, fees or the like."""
    unhidden: NotRequired[dict[str, str]]
    """By id, the names of such items that this file has made available, by listing or by selling them."""
    titled: NotRequired[int]
    withdrawn: NotRequired[int]
    restored: NotRequired[int]
    warnings: list[str]
    rejections: list[str]
    understood: dict[str, Any]


def _listed(names: dict[str, str]) -> str:
    shown = [key if key == name else f"{key} ({name})" for key, name in islice(names.items(), ITEMS_NAMED)]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else "")


def result_of(kind: Kind, filename: str, report: Report, counts: Result) -> Result:
    """A file's `ImportResult`, from what its reader has reported and the counts of what was stored."""
    stored, rejected = counts["stored"], report.rejected + counts.get("erased", 0)
    return {
        "kind": kind,
        "filename": filename,
        "read": report.read,
        "stored": stored,
        "merged": report.read - stored - rejected,
        "rejected": rejected,
        **{name: value for name, value in counts.items() if value or name not in LEFT_OUT_IF_NONE},
        "warnings": report.warnings
        + [text.format(counts[name]) for name, text in WARNINGS.items() if counts.get(name)]
        + [text.format(_listed(counts[name])) for name, text in ITEM_WARNINGS.items() if counts.get(name)],
        "rejections": report.rejections,
        "understood": report.understood,
    }
