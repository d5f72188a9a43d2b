"""Nested values, lists, codes, odd cells and totals."""

import io
import json

import polars as pl
import pytest

from app.engine.content.features import words
from app.errors import Invalid
from app.formats import batching
from app.formats.records import nested_attributes
from app.formats.writing.record_writers import Record, RecordWriter


def saved(rows, form="jsonl"):
    if form == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    if form == "parquet":
        pl.DataFrame(rows).write_parquet(file := io.BytesIO())
        return file.getvalue()
    write = repr if form == "python" else json.dumps
    texts = [{key: write(v) if isinstance(v, dict | list) else v for key, v in row.items()} for row in rows]
    return pl.DataFrame(texts).write_csv()


def column(name, cells):
    return saved([{"id": f"i{k}", name: cell} for k, cell in enumerate(cells)])


FORMS = ["jsonl", "parquet", "csv", "python"]


@pytest.mark.parametrize("form", FORMS)
def test_nested_values(records, form):
    item = {
        "id": "a",
        "details": {"color": "red, dark", "size": {"width": -2.5}, "topics": ["go"], "embedding": [0.5, 1.5]},
        "specs": [{"name": "Fit", "value": "slim"}, {"name": "Use", "value": "run"}, {"name": "Use", "value": "gym"}],
        "crew": [{"job": "Director", "name": "Ann Lee"}],
        "description": ["A lamp.", "For desks."],
        "care": ["Wash it by hand in cold water", "Do not dry it in the sun"],
        "shelves": [["Home", "Lamps"], ["Home", "Office"]],
        "paths": ["Home and garden > Lamps and lights > Desk lamps"],
        "images": [{"thumb": "https://example.com/a.jpg"}],
    }
    rows, report = records(saved([item], form))
    assert rows.attributes["a"] == {
        "details.color": "red, dark",
        "details.size.width": -2.5,
        "details.topics": ["go"],
        "details.embedding": [0.5, 1.5],
        "specs.Fit": "slim",
        "specs.Use": ["run", "gym"],
        "crew": ["Ann Lee"],
        "description": "A lamp.\nFor desks.",
        "care": "Wash it by hand in cold water\nDo not dry it in the sun",
        "shelves": ["Home", "Lamps", "Office"],
        "paths": item["paths"],
        "images": "https://example.com/a.jpg",
    }
    assert (report.warnings, report.understood["ignored"]) == ([], [])


def test_a_title_in_several_languages(records):
    rows, _ = records(column("title", [{"en": "Lamp", "de": "Lampe"}]))
    assert rows.attributes["i0"] == {"title": "Lamp", "title.en": "Lamp", "title.de": "Lampe"}


def test_only_the_commonest_keys_are_kept(records, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(nested_attributes, "MAX_PER_COLUMN", 3)
    cells = [{f"k{k}.{j}": 2 for j in range(20)} | ({"late": "x"} if k > 290 else {}) for k in range(300)]
    rows, report = records(column("d", cells), known={"d.gone": "number"})
    assert (len(rows), list(rows.types)) == (300, ["d.gone", "d.late", "d.k0.0"])
    assert rows.attributes["i299"] == {"d.gone": None, "d.late": "x", "d.k0.0": None}
    assert "3 are kept" in report.warnings[0]


def test_a_key_in_doubt_does_not_refuse_the_file(records):
    rows, report = records(column("d", [{"since": "03/04/2024", "color": "red"}]))
    assert rows.attributes["i0"] == {"d.color": "red"}
    assert "date_order" in report.warnings[0]


def test_attributes_that_the_dataset_has_keep_their_form(records):
    item = {"id": "a", "d": {"x": 1}, "cast": "A B, C D", "aisle_id": 6, "price": "9 USD", "care": ["Wash it by hand."]}
    known = {"d": "text", "cast": "category", "aisle_id": "id", "price": "category", "care": "tags"}
    rows, _ = records(saved([item]), known=known)
    assert {"id": "a"} | rows.attributes["a"] == item | {"d": '{"x": 1}', "aisle_id": "6"}
    assert records(column("cast", ["A, B"]), known={"cast": "tags"})[0].attributes["i0"] == {"cast": ["A", "B"]}


@pytest.mark.parametrize(
    ("name", "cells", "type", "first"),
    [
        ("listed_in", ["Dramas, Thrillers", "Comedies, Dramas", "Thrillers"], "tags", ["Dramas", "Thrillers"]),
        ("with", ["Ann Lee, Bo Ek, Jr.", "Cy Day, Di Fox, Ed Orr"], "tags", ["Ann Lee", "Bo Ek, Jr."]),
        ("by", ["Lee, Ann; Ek, Bo", "Day, Cy"], "tags", ["Lee, Ann", "Ek, Bo"]),
        ("author", ["James, Henry", "Joyce, James", "Smith, John", "Homer"], "category", "James, Henry"),
        ("origin", ["Austin, Texas, USA", "Texas, USA", "Lyon, France", "USA"], "category", "Austin, Texas, USA"),
        ("shop", ["1 High Street, Leeds", "2 Mill Lane, Leeds, UK"], "category", "1 High Street, Leeds"),
        ("verdict", ["Soft, but thin", "Warm, and soft", "Soft"], "category", "Soft, but thin"),
        ("maker", ["Acme, Inc.", "Acme", "Bolt, Ltd"], "category", "Acme, Inc."),
        ("aisle_id", ["61", "104"], "category", "61"),
        ("shelf_id", [7, 8, 7, 8], "category", "7"),
        ("google_product_category", [212, 2169], "category", "212"),
        ("work_id", [7, 8, 9], "id", "7"),
        ("genre_ids", [[28, 12], [12, 14]], "tags", ["28", "12"]),
        ("price", ["15.00 USD", "EUR 9.50", "R$ 3", "20.00"], "number", 15),
        ("price", ["$5 - $9", "$5", "$7"], "number", None),
        ("pack", ["100 PCS", "20 PCS"], "category", "100 PCS"),
        ("episodes", ["Unknown", "12", "Unknown", "24"], "number", None),
        ("tags", [["x" * 1001], ["a"]], "tags", None),
    ],
)
def test_what_a_column_means(records, name, cells, type, first):
    rows, report = records(column(name, cells))
    assert (rows.types, rows.attributes["i0"], report.rejected) == ({name: type}, {name: first}, 0)
    assert first is not None or "on line 1" in report.warnings[0]


def test_a_column_that_mostly_does_not_fit_clears_nothing(records):
    with pytest.raises(Invalid, match="price is 'red'"):
        records(column("price", ["red", "blue", "green", 4]), known={"price": "number"})
    with pytest.raises(Invalid, match="price is 'free'"):
        records(column("price", ["free", 4]), known={"price": "number"}, strict=True)


@pytest.mark.parametrize(
    ("id", "last", "is_item"),
    [
        ("item_id", "Total,,230,", False),
        ("sku", "Grand total:,2 items,$230.00,4", False),
        ("sku", "Total,,7,", False),
        ("sku", "Total,Total cereal,230,", True),
        ("item_id", "Total,,7,", True),
    ],
)
def test_a_row_of_totals(records, id, last, is_item):
    rows, _ = records(f"{id},title,price,stock\na,Kettle,30,2\nb,Total,200,2\n{last}\n")
    assert len(rows) == 2 + is_item


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_our_own_export_is_not_read_anew(records, format):
    values = {
        "raw": ("text", '{"a": 1}'),
        "raw.a": ("number", 2),
        "description": ("text", '["One.", "Two."]'),
        "title": ("text", '{"en": "Lamp"}'),
        "by": ("category", "Lee; Ek"),
        "aisle_id": ("id", "6"),
        "brand": ("number", 7),
        "type": ("category", "7.0"),
        "price": ("category", "9 USD"),
        "care": ("tags", ["Wash it by hand in cold water, please."]),
        "pictures": ("tags", ["https://example.com/a", "https://example.com/b"]),
        "none": ("tags", []),
    }
    types, attributes = ({name: each[k] for name, each in values.items()} for k in (0, 1))
    RecordWriter("item_id", types, [[Record("Total", attributes, {})]]).write(format, file := io.BytesIO())
    rows, _ = records(file.getvalue())
    assert (rows.types, dict(rows.attributes)) == (types, {"Total": attributes})


@pytest.mark.parametrize("form", ["jsonl", "csv", "python"])
def test_events_have_columns_in_their_objects(interactions, form):
    lines = [{"product_id": "a", "quantity": 2}, {"product_id": "b"}]
    events = [
        {"userId": "u", "event": "view", "properties": {"product_id": "007", "value": 90}},
        {"userId": "v", "event": "buy", "properties": {"order_id": "o", "products": lines}},
    ]
    expected = [("u", "007", 1, None), ("v", "a", 2, "o"), ("v", "b", 1, "o")]
    for options in ({}, {"item_column": "properties.product_id"}):
        assert interactions(saved(events, form), "events", show="user item value order", **options)[0] == expected


@pytest.mark.parametrize("form", FORMS)
def test_ids_in_objects(interactions, form):
    content = saved([{"user": {"id": 1}, "data": {"ref": "x", "rating": -2}}] * 2, form)
    assert interactions(content, item_column="data.ref")[0] == [("1", "x", -2)] * 2
    with pytest.raises(Invalid, match=r"'data\.ref'.*item_column"):
        interactions(content)


@pytest.mark.parametrize("banner", ["// nightly export\n", "# a, b\n\n# c\n", "Exported on 1 May, by cron\n"])
def test_a_banner_before_json_lines(interactions, banner):
    content = banner + saved([{"user": "a", "item": "x"}, {"user": "b", "item": "y"}, {"user": "c"}])
    rows, report = interactions(content, "events", show="user")
    assert (rows, report.rejections) == (["a", "b"], [f"line {content.count(chr(10))}: the item is blank"])


def test_text_counts_by_its_words():
    html = '<style>p {color: red}</style><p class="rte">Caf&eacute;&nbsp;crème</p><li>Thé</li>'
    assert words(html) == words("&lt;p&gt;cafe CREME&lt;/p&gt;") + words("the") == ["cafe", "creme"]
    assert words("<Untitled> R&D 서울 ガ") == ["untitled", "서울", "ガ"]


def test_a_nested_quantity_in_doubt_is_not_read(interactions):
    content = saved([{"user": "u", "item": "x", "stock": {"quantity": 9}, "cart": {"quantity": 3}}] * 2)
    assert interactions(content, "events", show="value")[0] == [1, 1]
