import pytest

from app.errors import Invalid

MATRIX = "User,Alien,Brazil,Dune\nann,5,,3\nbob,NA,-2.5,0\n"
ROWS = {("ann", "Alien", 5), ("ann", "Dune", 3), ("bob", "Brazil", -2.5), ("bob", "Dune", 0)}
SAVED = {
    "plain": MATRIX,
    "items in rows": "Movies \\ Users,ann,bob\nAlien,5,\nBrazil,,-2.5\nDune,3,0\n",
    "title": "Ratings, spring, 2024\n\n" + MATRIX,
    "margin": "".join(f",,{line}\n" for line in MATRIX.splitlines()),
    "decimal commas": MATRIX.replace(",", ";").replace(".", ","),
    "pandas": MATRIX.replace("User", "movieId").replace("ann,", "userId,,,\nann,"),
    "json": '[{"user": "ann", "Alien": 5, "Dune": 3}, {"user": "bob", "Brazil": -2.5, "Dune": 0}]',
}


@pytest.mark.parametrize("form", SAVED)
def test_the_corner_settles_the_direction(interactions, form):
    rows, report = interactions(SAVED[form])
    assert (set(rows), report.read, report.rejected) == (ROWS, 4, 0)


@pytest.mark.parametrize("corner", [",", "Name,", ""])
def test_an_open_direction_needs_layout(interactions, corner):
    text = MATRIX.replace("User,", corner)
    with pytest.raises(Invalid, match="layout"):
        interactions(text)
    assert set(interactions(text, layout="user-rows")[0]) == ROWS
    assert set(interactions(text, layout="item-rows", show="item user value")[0]) == ROWS


@pytest.mark.parametrize(
    "text", [",1,2\n7,4,5\n8,3,1\n", "user,programme,points\na,11,5\nb,12,4\n", "user,a,b,c\nx,1,5,1700000000\n"]
)
def test_what_may_be_a_matrix_or_long_rows_is_refused(interactions, text):
    with pytest.raises(Invalid, match="layout"):
        interactions(text)


def test_means_totals_and_missing_values_are_left_out(interactions):
    text = "User,Alien,Sum (2009),Dune,Mean\nann,5,99,3,4\nTotal,500,,3,\n"
    rows, report = interactions(text, missing="99")
    assert rows == [("ann", "Alien", 5), ("ann", "Dune", 3)]
    assert report.understood["left_out"] == {"rows": ["Total"], "columns": ["Mean"]}


def test_labels_may_hold_an_id_and_a_title(interactions):
    items, report = interactions(",7,8\n11: Star Wars: IV,4,\n12: Nemo,,5\n", layout="item-rows", show="item")
    assert (items, report.understood["columns"]["title"]) == (["11", "12"], "title")
    assert "2001: A Space Odyssey" in interactions(MATRIX.replace("Alien", "2001: A Space Odyssey"), show="item")[0]


def test_bad_cells_are_reported_with_their_line(interactions):
    _, report = interactions(MATRIX + "cy,good,1,1,4\n", layout="user-rows")
    assert report.rejections == ["line 4: the rating 'good' is not a finite number", "line 4: the item is blank"]


def test_a_column_may_not_come_twice(interactions):
    with pytest.raises(Invalid, match="Two columns"):
        interactions(MATRIX.replace("Dune", "Alien"))


def test_tables_side_by_side_need_a_range_which_may_have_several_areas(interactions):
    text = "Item,sport,news,,Ann,Bob\nd1,1,0,,5,\nd2,0,1,,,3\nDF,1,1,,,\n"
    with pytest.raises(Invalid, match="two tables"):
        interactions(text)
    assert interactions(text, range="E1:F3, A1:A3")[0] == [("Ann", "d1", 5), ("Bob", "d2", 3)]
