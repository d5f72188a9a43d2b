import pytest

from app.errors import Invalid


def column(name, *cells):
    return f"id\t{name}\n" + "".join(f"{k}\t{cell}\n" for k, cell in enumerate(cells))


PLOT = "A farm boy joins a smuggler to free a princess."


@pytest.mark.parametrize(
    ("name", "cells", "type", "values"),
    [
        ("director", ["Joel Coen, Ethan Coen", "NA", ""], "category", ["Joel Coen, Ethan Coen", "NA", None]),
        ("size", ["38", "M", "L"], "category", ["38", "M", "L"]),
        ("plot", ["Short."], "text", ["Short."]),
        ("story", [PLOT], "text", [PLOT]),
        ("price", ["12,5", "2008.0", "n/a", "9007199254740993"], "number", [12.5, 2008, None, 9007199254740993]),
        ("war", ["0", "1.0"], "flag", [False, True]),
        ("sold", ["TRUE", "no"], "flag", [True, False]),
        ("cast", ["a | b", "c", "a|a|"], "tags", [["a", "b"], ["c"], ["a"]]),
        ("cast", ['["a, b"]', "['c']", '[{"id": 1, "name": "d"}]', "[]"], "tags", [["a, b"], ["c"], ["d"], []]),
        ("Tags", ["a, b", "c"], "tags", [["a", "b"], ["c"]]),
        ("embedding", ["[1, 0.5]", "[0, -2]"], "vector", [[1.0, 0.5], [0.0, -2.0]]),
        ("released", ["01-Jan-1995", "25/04/2024"], "time", ["1995-01-01T00:00:00Z", "2024-04-25T00:00:00Z"]),
        ("released", ["24464"], "time", ["1966-12-23T00:00:00Z"]),
        ("createdAt", ["1711389600"], "time", ["2024-03-25T18:00:00Z"]),
        ("poster", ["https://example.com/a|b"], "link", ["https://example.com/a|b"]),
        ("tmdbId", ["862.0", "1"], "id", ["862", "1"]),
        ("code", ["007", "12"], "id", ["007", "12"]),
    ],
)
def test_types_are_inferred(records, name, cells, type, values):
    rows, _ = records(column(name, *cells))
    assert rows.types == {name: type}
    assert repr([attributes[name] for attributes in rows.attributes.values()]) == repr(values)


@pytest.mark.parametrize("name", ["Title", "name", "movie title", "Product Name"])
def test_an_items_title_has_one_name(records, name):
    rows, _ = records(column(name, "1984"))
    assert (rows.attributes, rows.types) == ({"0": {"title": "1984"}}, {"title": "text"})


def test_a_users_name_is_not_a_title(records):
    assert records(column("name", "Ann"), "users")[0].attributes == {"0": {"name": "Ann"}}


def test_known_types_win(records):
    known = {"year": "category", "price": "number", "stock": "flag", "note": "text"}
    rows, report = records("id,year,price,stock,note,new\n1,1995,3,7,,\n2,1996,free,0,,\n3,,4,1,,\n", known=known)
    assert rows.types == known | {"stock": "number"}
    assert rows.attributes == {
        "1": {"year": "1995", "price": 3, "stock": 7, "note": None},
        "2": {"year": "1996", "price": None, "stock": 0, "note": None},
        "3": {"year": None, "price": 4, "stock": 1, "note": None},
    }
    assert "'free' on line 3 (expected a finite number)" in report.warnings[0]


def test_a_few_misfits_are_blank_and_many_are_explained(records):
    rows, report = records(column("price", *range(20), "ca. 5"))
    assert (rows.types, report.rejected, rows.attributes["20"]) == ({"price": "number"}, 0, {"price": None})
    rows, report = records(column("price", "5 kg", "6 kg"))
    assert report.warnings == ["price is a category, not a number, because of cells such as '5 kg'."]


def test_the_last_row_of_an_id_wins(records):
    rows, report = records("sku,color\n7.0,red\n,blue\n7,green\n")
    assert (rows.attributes, report.read, report.rejections) == (
        {"7": {"color": "green"}},
        3,
        ["line 3: the id is blank"],
    )


def test_a_cell_may_have_several_lines(records):
    rows, _ = records('id,plot\n1,"One\ntwo, three"\n2,"Four ""five"""\n')
    assert rows.attributes == {"1": {"plot": "One\ntwo, three"}, "2": {"plot": 'Four "five"'}}


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_tags_are_not_taken_for_cells(records, mark):
    rows, _ = records("id,genres\n1,a|b|c|d\n2,e|f|g|h\n3,i|j|k|l\n".replace(",", mark))
    assert rows.attributes["2"] == {"genres": ["e", "f", "g", "h"]}


def test_a_list_of_ids(records):
    assert records("Item ID\nToy Story\nStar Wars\n")[0].attributes == {"Toy Story": {}, "Star Wars": {}}


def test_the_id_column_can_be_named(records):
    assert records("ref,title,kind\na,Dune,book\n", id_column="ref")[0].attributes["a"]["kind"] == "book"
    assert records("1,Dune\n2,Emma\n", id_column="1")[0].attributes["1"] == {"column_2": "Dune"}


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("ref,title,kind\na,Dune,book\n", "id_column"),
        ("1,Dune\n2,Emma\n", "no header"),
        ("id,a,a\n1,2,3\n", "Two columns"),
        ("id,released\n1,03/04/2024\n", "date_order"),
        ("id,title\n", "empty"),
    ],
)
def test_refusals(records, text, remedy):
    with pytest.raises(Invalid, match=remedy):
        records(text)


@pytest.mark.parametrize("gap", ["null", "None", "NaN"])
def test_a_vector_with_a_gap_is_not_stored_with_its_numbers_shifted(records, gap):
    rows, report = records(column("point:vector", "[1, 2, 3]", f"[1, {gap}, 3]"))
    assert [each["point"] for each in rows.attributes.values()] == [[1, 2, 3], None]
    assert "line 3" in report.warnings[0]


@pytest.mark.parametrize(
    "end, is_reported",
    [
        ("d,Desk,4\n\nCount,,4\n\nNotes,,\n", True),
        ("d,Desk,4\n\ne,Easel,5\n", False),
        ("d,Desk,4\ne,,5\n", False),
        ('d,"Desk,\noak",4\ne,,5\n', False),
    ],
)
def test_rows_that_stand_apart_below_the_table_are_reported(records, end, is_reported):
    _, report = records(f"sku,title,price\na,Awl,1\nb,Bell,2\nc,Cup,3\n{end}")
    said = "7 on stand below a blank row and have no 'title', so they may not belong to the table: 'Count', 'Notes'."
    assert [said in warning for warning in report.warnings] == [True] * is_reported
