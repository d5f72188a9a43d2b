"""Spaces around a number, a time or a flag mean as little in a string of JSON as in a cell of CSV."""

import json

import pytest

PADDINGS = pytest.mark.parametrize("padding", [" {}", "{} ", "\t {}  "])


def as_json(header, rows, padding, ids):
    padded = [[*row[:ids], *map(padding.format, row[ids:])] for row in rows]
    return json.dumps([dict(zip(header.split(), row, strict=True)) for row in padded])


def as_csv(header, rows):
    return "\n".join("\t".join(row) for row in (header.split(), *rows))


@PADDINGS
@pytest.mark.parametrize(
    "times", [("2024-03-04 09:00:00", "2024-03-25"), ("04/03/2024", "25/03/2024"), ("1711357200",) * 2]
)
def test_events(interactions, padding, times):
    header = "user_id item_id quantity timestamp price"
    rows = [("ann", "a", "4.0", times[0], "$5"), ("bob", "b", "-2", times[1], "1.5"), ("cy", "c", "", "n/a", "")]
    (expected, plain), (found, report) = (
        interactions(text, "events", show="user value time")
        for text in (as_csv(header, rows), as_json(header, rows, padding, 2))
    )
    assert found == expected and len(found) == 3
    assert (report.understood["columns"], report.warnings) == (plain.understood["columns"], [])


@PADDINGS
def test_items(records, padding):
    header = "item_id price released in_stock"
    rows = [("a", "4.0", "2024-03-04", "true"), ("b", "-2", "25 Mar 2024", "no"), ("c", "", "n/a", "1")]
    expected, found = (records(text)[0] for text in (as_csv(header, rows), as_json(header, rows, padding, 1)))
    assert found.types == {"price": "number", "released": "time", "in_stock": "flag"}
    assert dict(found.attributes) == dict(expected.attributes)
