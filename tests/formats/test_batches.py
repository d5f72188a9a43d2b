"""However a file is parted into batches, all of its cells decide how it is read."""

import io
import json

import polars as pl
import pytest

from app.errors import Invalid, TooLarge
from app.formats import batching
from app.formats.sources import archives, delimited, parquet
from app.formats.sources.base import unheard
from app.formats.sources.parquet import Parquet


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 100)


def as_file(rows, format):
    if format == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    frame, file = pl.DataFrame(rows), io.BytesIO()
    frame.write_csv(file, separator="\t") if format == "csv" else frame.write_parquet(file)
    return file.getvalue()


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("name", "early", "late", "type", "first"),
    [
        ("price", ["1.250"] * 12, ["2,5"], "number", 1250),
        ("released", ["03/04/2024"] * 12, ["12/25/2024"], "time", "2024-03-04T00:00:00Z"),
        ("released", ["24464"] * 12, [str(1711389600 + k) for k in range(5)], "time", "1970-01-01T06:47:44Z"),
        ("code", ["12"] * 12, ["007"], "id", "12"),
        ("stock", ["1"] * 12, ["7"], "number", 1),
        ("size", ["38"] * 12, ["M", "L"], "category", "38"),
        ("note", ["a"] * 12, ["b" * 1001], "text", "a"),
        ("tags", ["a, b"] * 12, ["c|d"], "tags", ["a, b"]),
        ("embedding", ["[1, 2]"] * 12, ["[1]"], "tags", ["1", "2"]),
    ],
)
def test_late_cells_decide_how_early_ones_are_read(records, small_batches, format, name, early, late, type, first):
    rows, _ = records(as_file([{"id": f"i{k}", name: cell} for k, cell in enumerate(early + late)], format))
    assert (rows.types, rows.attributes["i0"]) == ({name: type}, {name: first})


def test_a_batch_of_json_may_hold_only_bad_lines(records, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 1)
    rows, report = records('{"id": 1\n{"id": 2}\n[3]\n{"id": 4, "note": " a "}\n')
    assert rows.attributes == {"2": {"note": None}, "4": {"note": " a "}}
    assert report.rejections == ["line 1: not valid JSON", "line 3: expected a JSON object"]


def test_the_last_sound_row_wins_and_the_first_sets_the_order(records, small_batches):
    filler = "".join(f"f,{k},,\n" for k in range(2, 22))
    text = (
        f"id,price,note,hidden\na,2,old,true\nb,3,,\nc,1,,maybe\n{filler}a,4,,false\nb,1,new,maybe\nd,1,,maybe\nc,5,,\n"
    )
    rows, report = records(text, known={"price": "number"})
    assert list(rows.attributes.items()) == [
        (id, {"price": price, "note": None}) for id, price in [("a", 4), ("b", 3), ("f", 21), ("c", 5)]
    ]
    assert (rows.states["a"], rows.rejected, report.read) == ({"hidden": False}, {"d"}, 27)
    assert report.rejections == [
        f"line {line}: hidden is 'maybe': expected true or false, or 1 or 0" for line in (4, 26, 27)
    ]
    with pytest.raises(Invalid, match="line 4"):
        records(text, known={"price": "number"}, strict=True)


def test_tags_are_counted_over_all_batches(records):
    lines = ["u,b,x", "u,a,rare", *(f"u,a,t{k}" for k in range(60)), "u,a,T59", "u,a,t58", "u,a,t59"]
    rows, _ = records(
        as_file([dict(zip(("userId", "movieId", "tag"), x.split(","), strict=True)) for x in lines], "csv")
    )
    expected = [("a", {"tags": ["t59", "t58", "rare", *(f"t{k}" for k in range(47))]}), ("b", {"tags": ["x"]})]
    assert list(rows.attributes.items()) == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_LENGTH", 30)
        patch.setattr(delimited, "MAX_ROW_LENGTH", 30)
        assert list(records("userId,movieId,tag\n" + "\n".join(lines))[0].attributes.items()) == expected


@pytest.mark.parametrize(
    "value",
    [
        pl.lit("x" * 5000),
        pl.lit("x" * 5000).cast(pl.Categorical),
        pl.lit(["x" * 50] * 100),
        pl.struct(a=pl.lit("x" * 5000)),
    ],
    ids=["text", "category", "list", "structure"],
)
def test_parquet_batches_are_bounded_in_bytes(write, monkeypatch, value):
    monkeypatch.setattr(batching, "BATCH_BYTES", 20_000)
    pl.select(id=pl.int_range(50)).with_columns(note=value).write_parquet(path := write(b""))
    batches = list(Parquet(path).batches(unheard))
    assert max(map(len, batches)) <= 4
    assert pl.concat(batches)["line"].to_list() == list(range(1, 51))


def test_parquet_that_holds_too_much_text_is_refused(records, monkeypatch):
    packed = as_file([{"id": k, "plot": "x" * 5000} for k in range(50)], "parquet")
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100_000)
    assert len(packed) < 100_000
    with pytest.raises(TooLarge, match="Unpacked"):
        records(packed)
    monkeypatch.setattr(parquet, "MAX_ROW_BYTES", 1000)
    with pytest.raises(TooLarge, match="Row 1 holds"):
        records(packed)
