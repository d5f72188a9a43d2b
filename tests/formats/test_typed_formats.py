"""JSON, Parquet and workbooks."""

import gzip
import io
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest

from app.errors import Invalid, TooLarge
from app.formats import batching
from app.formats.escaping import unescaped
from app.formats.factor_tables import read_areas
from app.formats.interactions.reader import read_interactions
from app.formats.options import ImportOptions
from app.formats.sources import json_text, parquet, workbooks
from app.formats.tables.table import open_table
from tests.support.archives import zipped

RECORDS = [{"user": "007", "item": 17850.0, "rating": -2.5}, {"user": "René", "item": 3.0, "rating": 4.0}]
ROWS = [("007", "17850", -2.5), ("René", "3", 4)]
SHEET = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]


def xlsx(top=1, left="A", **sheets):
    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    def row(number, values):
        cells = (cell(f"{chr(ord(left) + k)}{number}", value) for k, value in enumerate(values))
        return f'<row r="{number}">{"".join(cells)}</row>'

    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    links = "".join(
        f'<Relationship Id="{name}" Type="{schema}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
    )
    root = f'<Relationship Id="book" Type="{schema}/officeDocument" Target="xl/workbook.xml"/>'
    files = {
        "_rels/.rels": f"<Relationships>{root}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{schema}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
    }
    for name, rows in sheets.items():
        data = "".join(row(number, values) for number, values in enumerate(rows, top))
        files[f"xl/worksheets/{name}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
    return zipped(files)


def as_parquet(data):
    buffer = io.BytesIO()
    pl.DataFrame(data).write_parquet(buffer)
    return buffer.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SAVED = {
    "array": json.dumps(RECORDS).encode(),
    "indented, in UTF-16": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "wrapped": json.dumps({"count": 2, "errors": [], "data": RECORDS}, indent=1).encode(),
    "by id": json.dumps(dict(zip("ab", RECORDS, strict=True))).encode(),
    "lines": as_lines(RECORDS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "lines with a last comma": (as_lines(RECORDS).rstrip() + ",").encode(),
    "lines as Python prints them": "\n".join(map(repr, RECORDS)).encode(),
    "parquet": as_parquet(RECORDS),
    "xlsx": xlsx(one=SHEET),
    "xlsx with a margin and an empty sheet": xlsx(3, "C", empty=[], one=[["Ratings"], *SHEET]),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped({"a": content})])
@pytest.mark.parametrize("form", SAVED)
def test_every_format_is_known_by_its_content(interactions, form, pack):
    rows, report = interactions(pack(SAVED[form]))
    assert (rows, report.read, report.rejected) == (ROWS, 2, 0)


@pytest.mark.parametrize("save", [as_parquet, lambda records: json.dumps(records, default=datetime.isoformat)])
def test_typed_values_become_text(write, save):
    time = datetime(2024, 3, 1, 8, 26, 0, 123456, UTC)
    record = {"id": " =a ", "n": 17850.0, "b": True, "t": time, "l": ["é"], "o": {"a": 1}, "x": None, "f": float("nan")}
    with open_table(write(save([record])), "a", "items", ImportOptions()) as table:
        (batch,) = table.batches({name: k for k, name in enumerate(table.columns)}, lambda _: None)
    *cells, text = batch.select(unescaped(pl.col(*"nbloxf", "id", "t"))).row(0)
    assert cells == ["17850", "true", '["é"]', '{"a": 1}', None, None, " =a "]
    assert datetime.fromisoformat(text) == time


def test_parquet_is_read_in_batches(interactions, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 8)
    data = {"user": list("abcde"), "item": [1, 2, 3, None, 5], "rating": ["-1"] * 5, "date": [date(2024, 3, 4)] * 5}
    rows, report = interactions(as_parquet(data), show="user value time")
    assert [(user, value, time[:10]) for user, value, time in rows] == [(user, -1, "2024-03-04") for user in "abce"]
    assert report.rejections == ["line 4: the item is blank"]


def test_a_key_may_come_late(records, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 2)
    rows, _ = records(as_lines([*({"id": k} for k in range(5)), {"id": 2**70, "colour": "red"}]))
    assert (rows.attributes["0"], rows.attributes[str(2**70)]) == ({"colour": None}, {"colour": "red"})


def test_the_keys_of_an_object_are_ids(records):
    assert records('{"007": {"title": "A"}, "8": {"title": "B"}}')[0].attributes["007"] == {"title": "A"}
    assert list(records('{"item_id": 1, "genres": [{"name": "a"}]}\n')[0].attributes) == ["1"]


def test_bad_rows_have_the_lines_that_a_user_sees(interactions):
    lines = '{"user": 1\n' + as_lines(RECORDS) + "\n[1]\n" + as_lines(RECORDS)
    assert interactions(lines)[1].rejections == ["line 1: not valid JSON", "line 5: expected a JSON object"]
    bad = [*RECORDS, {"user": "a", "rating": 1}]
    assert interactions(json.dumps({"data": bad}, indent=1))[1].rejections == ["line 13: the item is blank"]
    assert interactions(json.dumps(bad))[1].rejections == ["line 3: the item is blank"]
    assert interactions(xlsx(4, "B", one=[*SHEET, ["a", "", 1]]))[1].rejections == ["line 7: the item is blank"]


def test_sheet_and_range(interactions):
    book = xlsx(2, "B", notes=[["a"]], Data=[*([*row, "note"] for row in SHEET), ["a", "b", 1]])
    with pytest.raises(Invalid, match=r"'notes', 'Data'\. Set sheet"):
        interactions(book)
    with pytest.raises(Invalid, match="Did you mean 'Data'"):
        interactions(book, sheet="Date")
    for sheet in ("data", "2"):
        assert interactions(book, sheet=sheet, range="b2:D4")[0] == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[]", "empty"),
        ("[[1, 2, 3]]", "no records"),
        (json.dumps(RECORDS)[:-9], "cut short"),
        ("[" * 100_000, "damaged"),
        (json.dumps({"a": RECORDS, "b": RECORDS}), "several lists"),
        ('{"user": {"0": "a"}, "item": {"0": "x"}}', "orient"),
        ('[{"user": {"nick": 1}, "item": "x", "rating": 1}]', "not ids"),
        ('[{"user": "\\ud83d"}]', "surrogate"),
        (json.dumps(RECORDS, ensure_ascii=False).encode("cp1252"), "Set encoding"),
        (SAVED["parquet"][:-20], "Parquet file is damaged"),
        (SAVED["xlsx"][:-40], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "damaged"),
        (xlsx(one=[]), "empty"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_cause(interactions, content, cause):
    with pytest.raises(Invalid, match=cause):
        interactions(content)


@pytest.mark.parametrize(
    ("module", "limit", "form"),
    [
        (json_text, "MAX_DOCUMENT_BYTES", "array"),
        (parquet, "MAX_ROWS", "parquet"),
        (workbooks, "MAX_WORKBOOK_BYTES", "xlsx"),
        (workbooks, "MAX_SHEET_CELLS", "xlsx"),
    ],
)
def test_limits(interactions, monkeypatch, module, limit, form):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(TooLarge):
        interactions(SAVED[form])


def test_factors_come_from_areas_of_a_workbook(write):
    book = write(xlsx(Items=[["id", "title", "f1", "f2"], ["", "weight", 3, 2], [7, "Up", 0.1, -0.25]]), "f.xlsx")
    areas = {"items": "Items!A3:A3,C3:D3", "singular_values": "C2:D2"}
    assert read_areas(book, areas) == {"items": {"7": [0.1, -0.25]}, "singular_values": [3, 2]}
    with pytest.raises(Invalid, match="titles out"):
        read_areas(book, {"items": "A3:D3"})


def as_csv(records):
    return pl.DataFrame(records).write_csv()


@pytest.mark.parametrize("save", [as_csv, as_lines, as_parquet])
class TestTextThatStartsWithASign:
    """The sources of JSON and Parquet escape such text, so every reader of cells must take that off again."""

    def test_a_title_beside_an_event(self, write, save):
        path = write(save([{"user": "a", "item": "x", "title": "@Home mug"}] * 2))
        rows, _ = read_interactions(path, "a", "events", ImportOptions(), None, lambda _: None)
        assert dict(rows.titles) == {"x": "@Home mug"}

    def test_lists(self, records, save):
        item = {"tags": "@home|+size", "point:vector": "-1 2"}
        rows, _ = records(save([{"id": "a"} | item, {"id": "b"} | item]))
        assert rows.attributes["a"] == {"tags": ["@home", "+size"], "point": [-1, 2]}

    def test_tags_one_to_a_row(self, records, save):
        rows, _ = records(save([{"userId": user, "movieId": "x", "tag": "@home"} for user in "ab"]))
        assert rows.attributes["x"] == {"tags": ["@home"]}

    def test_numbers_and_their_gaps(self, records, save):
        cells = ["-$5.50", "-", "NULL", "7"]
        rows, report = records(save([{"id": f"i{k}", "margin": cell} for k, cell in enumerate(cells)]))
        assert ([each["margin"] for each in rows.attributes.values()], report.warnings) == ([-5.5, None, None, 7], [])

    def test_the_missing_value(self, interactions, save):
        content = save([{"user": "a", "item": "x", "rating": cell} for cell in ("4.0", "99.0")])
        assert interactions(content, missing="99", show="value")[0] == [4]
