import pytest
from pydantic import ValidationError

from app.errors import Invalid
from app.formats.options import ImportOptions
from app.formats.sources import delimited


def column(name, *cells):
    return f"user;item;{name}\n" + "".join(f"u;i;{cell}\n" for cell in cells)


def test_ids_stay_text(interactions):
    rows, _ = interactions("user,item,rating\n007,0451526538,4\nNA,null,0\n17850.0,1.5,-1\n")
    assert rows == [("007", "0451526538", 4), ("NA", "null", 0), ("17850", "1.5", -1)]


def test_bad_rows_are_listed_and_create_nothing(interactions):
    bad = ["b,y,NaN", ",y,3", "b,,3", "b,y,", "b,y,6", "b,y,1e13", "b,y,4,5", "..,y,3", "1.23E+11,y,3", "b", "Total,,9"]
    rows, report = interactions("user,item,rating\n" + "a,x,4\n" * 11 + "\n" + "\n".join(bad), scale=(1, 5))
    assert (set(rows), report.read, report.rejected) == ({("a", "x", 4)}, 22, 11)
    assert report.rejections == [
        "line 14: the rating 'NaN' is not a finite number",
        "line 15: the user is blank",
        "line 16: the item is blank",
        "line 17: the rating is blank",
        "line 18: the rating '6' is off the scale of 1 to 5",
        "line 19: the rating '1e13' is beyond ±1e+12",
        "line 20: expected 3 cells, found 4",
        "line 21: the user cannot be '.' or '..', or hold NUL",
        "line 22: the user '1.23E+11' was rounded by a spreadsheet",
        "line 23: expected 3 cells, found 1",
        "line 24: a row of totals",
    ]


def test_only_the_first_bad_rows_are_listed(interactions):
    _, report = interactions(column("rating", *["4", "x"] * 150))
    assert (report.rejected, len(report.rejections)) == (150, 100)


def test_too_many_bad_rows_refuse_the_file(interactions):
    with pytest.raises(Invalid, match="line 3"):
        interactions(column("rating", 4, "x", 3), strict="true")
    with pytest.raises(Invalid, match="2 of 3 rows are bad"):
        interactions(column("rating", 4, "x", "y"))


def test_order_lines(interactions):
    text = (
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID\n"
        "1,A,Lamp,6,2010-12-01 08:26:00,2.55,17850.0\n2,B,Mug,-2,2010-12-02 09:00:00,1,\n,B,Mug,1,,1,\n"
    )
    rows, report = interactions(text, "events", event_type="purchase", show="user item type order value")
    assert rows == [("17850", "A", "purchase", "1", 6), (None, "B", "purchase", "2", -2)]
    assert report.rejections == ["line 4: the user is blank"]
    assert report.understood["dates"] == ["2010-12-01T08:26:00Z", "2010-12-02T09:00:00Z"]
    assert (report.understood["columns"]["price"], report.understood["ignored"]) == ("UnitPrice", [])


def test_events_of_several_types(interactions):
    text = "user_id,item_id,event_type,value\na,x,View,\na,y,addToCart,9\na,z,rating,4\na,z,rating,9\na,w\n"
    rows, report = interactions(text + "a,v,,\n", "events", scale=(1, 5), show="type value")
    assert rows == [("view", 1), ("addToCart", 9), ("rating", 4), ("interaction", 1)]
    assert report.understood["scale"] == [4, 4]
    with pytest.raises(Invalid, match="import the file as events"):
        interactions(text)


def test_names_or_options_choose_the_columns(interactions):
    assert interactions("user,item,Average Rating,My Rating\na,x,3.87,5\n")[0] == [("a", "x", 5)]
    text = "who,what,stars,score\na,x,1,2\n"
    assert interactions(text, user_column="Who", item_column="2", value_column="score")[0] == [("a", "x", 2)]


def test_without_a_header_the_cells_tell_ratings_from_times(interactions):
    for text in ("1::2::5::978300760\n", "1,2,978300760,5\n", "1 2 5 2000-12-31T22:12:40\n"):
        assert interactions(text, show="user item value time")[0] == [("1", "2", 5, "2000-12-31T22:12:40Z")]
    assert interactions("x,9,a,4\n", user_column="3", item_column="1", value_column="4")[0] == [("a", "x", 4)]
    assert interactions("ann,Alien\nbob,Dune\n", "events", header="false", show="user")[0] == ["ann", "bob"]


@pytest.mark.parametrize(
    ("text", "options", "remedy"),
    [
        ("who,what,rating\na,x,1\n", {}, "user_column"),
        ("user,item,stars,score\na,x,1,2\n", {}, "value_column"),
        ("user,item,Average Rating\na,x,3.87\n", {}, "value_column"),
        ("1,2,3,4\n", {}, "column 4"),
        ("ann,Alien\nbob,Dune\n", {}, "header"),
        ("user,item,rating\na,x,1\n", {"value_column": "ratng"}, "Did you mean 'rating'"),
        ("user,item,rating\na,x,1\n", {"time_column": "4"}, "1 to 3"),
    ],
)
def test_unclear_columns_are_refused(interactions, text, options, remedy):
    with pytest.raises(Invalid, match=remedy):
        interactions(text, **options)


def test_the_missing_value_is_not_a_rating(interactions):
    values, report = interactions(column("rating", 4, 99, "99,0", 0), missing="99", show="value")
    assert (values, report.read, report.understood["missing"]) == ([4, 0], 2, 2)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["4,5", "3", "1e2", "0.125"], [4.5, 3, 100, 0.125]),
        (["1,250", "2.5", "1,234,567.5"], [1250, 2.5, 1234567.5]),
        (["1.250", "2,5", "1,250"], [1250, 2.5, 1.25]),
        (["1\u00a0234,5", "−2", "(3)", "4-", "$5.50", "6 €"], [1234.5, -2, -3, -4, 5.5, 6]),
    ],
)
def test_spellings_of_numbers(interactions, cells, numbers):
    assert interactions(column("quantity", *cells), "events", show="value")[0] == numbers


def test_a_mark_with_two_readings_needs_the_option(interactions):
    with pytest.raises(Invalid, match="Set decimal"):
        interactions(column("quantity", "1.250", "3"), "events")
    assert interactions(column("quantity", "1.250"), "events", decimal="comma", show="value")[0] == [1250]
    assert interactions("user,item,rating\na,x,4.125\n", show="value")[0] == [4.125]


@pytest.mark.parametrize(
    ("time", "cells"),
    [
        ("2024-03-25T00:00:00Z", ["2024-03-25", "2024/3/25", "25.03.2024", "3/25/24", "25-Mar-2024", "20240325"]),
        ("2024-03-25T00:00:00Z", ["March 25th, 2024", "45376", "2024-03-25 12:00 AM"]),
        ("2024-03-25T18:00:00Z", ["2024-03-25 18:00:00", "2024-03-25T20:00:00+02:00", "3/25/2024 6:00 PM"]),
        ("2024-03-25T18:00:00Z", ["Mon, 25 Mar 2024 13:00:00 -0500", "2024-03-25 18:00:00 UTC", "20240325180000"]),
        ("2024-03-25T18:00:00Z", ["1711389600", "1711389600.0", "1711389600000", "1711389600000000", "45376.75"]),
        ("2024-03-25T18:00:00.123456Z", ["1711389600123456789", "2024-03-25T18:00:00.123456789Z"]),
        (None, ["", "NULL"]),
    ],
)
def test_spellings_of_times(interactions, time, cells):
    for cell in cells:
        assert interactions(column("date", cell), "events", show="time")[0] == [time], cell


def test_the_forms_of_iso_8601_may_be_mixed_in_a_column(interactions):
    cells = ["2024-03-25", "2024-03-25T18:00:00.5Z", "2024-03-25 13:00:00 -0500", "", "2024-03-25T20:00:00+02"]
    times, report = interactions(column("date", *cells, "2024-02-30"), "events", show="time")
    evening = "2024-03-25T18:00:00Z"
    assert times == ["2024-03-25T00:00:00Z", "2024-03-25T18:00:00.500000Z", evening, None, evening]
    assert report.rejected == 1


def test_an_impossible_time_rejects_its_row(interactions):
    bad = ["2024-02-30", "soon", "2024-01-01 25:00", "1e30", "inf"]
    assert interactions(column("date", *["2024-01-01"] * 5, *bad), "events")[1].rejected == 5


def test_a_date_and_a_time_of_day_are_joined(interactions):
    text = "user,item,Date,Time\na,x,2024-03-25,18:30\na,y,2024-03-26,\n"
    assert interactions(text, "events", show="time")[0] == ["2024-03-25T18:30:00Z", "2024-03-26T00:00:00Z"]


def test_day_or_month_first_is_decided_for_the_whole_column(interactions, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 100)
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 30)
    early = ["03/04/2024"] * 15
    assert interactions(column("date", *early, "25/04/2024"), "events", show="time")[0][0][:10] == "2024-04-03"
    assert interactions(column("date", *early, "04/25/2024"), "events", show="time")[0][0][:10] == "2024-03-04"
    assert interactions(column("date", *early), "events", date_order="mdy", show="time")[0][0][:10] == "2024-03-04"
    for unclear in (early, ["25/04/2024", *early, "04/25/2024"]):
        with pytest.raises(Invalid, match="date_order"):
            interactions(column("date", *unclear), "events")


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"delimiter": '"'}, {"shet": "1"}])
def test_bad_options(options):
    with pytest.raises(ValidationError):
        ImportOptions(**options)
