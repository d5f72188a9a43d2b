"""Gorse's exports, as JSON Lines or as the CSV of its older versions."""

import polars as pl

from app.formats.known.description import Export, cell, is_one_of

ITEMS = Export(
    "Gorse items",
    ("items",),
    marks=("ItemId", "IsHidden"),
    states={"hidden": is_one_of(cell("IsHidden"), "true", "t", "1")},
)

_has_no_value = (cell("Value").cast(pl.Float64, strict=False) == 0) & ~is_one_of(cell("FeedbackType"), "rating")

FEEDBACK = Export(
    "Gorse feedback",
    ("events",),
    marks=("FeedbackType", "UserId", "ItemId"),
    roles={"type": "FeedbackType", "time": "Timestamp"},
    # Feedback that was sent with no value is exported with 0.
    cleaned={"Value": pl.when(_has_no_value).then(None).otherwise("Value")},
)
