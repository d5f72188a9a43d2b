import pytest

from app.errors import Invalid


def rated(*ratings, name="rating"):
    return f"user,item,{name}\n" + "".join(f"u{k},i{k},{rating}\n" for k, rating in enumerate(ratings))


@pytest.mark.parametrize(
    "line",
    [
        "7,2014-05-06T09:00:00Z,214500001,0",
        "2014-05-06 09:00,7,214500001",
        "7,214500001,1399366800",
        "7\t2014-05-06T09:00:00Z\t214500001",
    ],
)
def test_a_time_may_stand_before_or_between_the_ids(interactions, line):
    rows, _ = interactions(line + "\n", "events", show="user item value time")
    assert rows == [("7", "214500001", 1, "2014-05-06T09:00:00Z")]


def test_unix_times_are_no_items_and_isbns_are_no_times(interactions):
    assert interactions("1,1399366800,B07\n2,1399366900,B08\n", "events", show="item")[0] == ["B07", "B08"]
    isbns = ["1558746218", "1400034779", "1573229326"]
    assert interactions("".join(f"1,{isbn},120\n" for isbn in isbns), "events", show="item")[0] == isbns


def test_codes_are_no_quantities(interactions):
    text = "".join(f"{user},{item},{item + 4_000_000},pv,1511600000\n" for user in (1, 2) for item in (5, 6, 7))
    values, report = interactions(text, "events", show="value")
    assert set(values) == {1} and "value_column to 3" in report.warnings[0]
    assert interactions(text, "events", show="value", value_column="3")[0][0] == 4_000_005
    assert interactions("2,51,13883\n2,52,11690\n3,51,228\n", "events", show="value")[0] == [13883, 11690, 228]


def test_a_column_of_zeros_is_passed_over(interactions):
    text = '15,"Old Keep",purchase,1.0,0\n15,"Old Keep",play,27.5,0\n'
    assert interactions(text, "events", show="item type value")[0][1] == ("Old Keep", "play", 27.5)


@pytest.mark.parametrize(
    ("text", "remedy", "options"),
    [
        ("1,1399366800,2145\n2,1399366900,2146\n", "item_column", {"user_column": "1", "item_column": "3"}),
        ("1,2,987654\n1,3,123456\n", "value_column", {"value_column": "none"}),
        ("1,2014-05-06,21,0\n1,2014-05-06,22,7\n", "value_column", {"value_column": "none"}),
        ("1,2014-05-06,21,S\n1,2014-05-06,22,S\n2,2014-05-06,23,3\n", "type_column", {"type_column": "none"}),
        ("u1\ta1\tlamps\t21\nu1\ta2\tthe owls\t9\nu1\ta3\tdesk\t8\n", "type_column", {"type_column": "none"}),
        ("user,item,event,type\na,x,view,buy\na,y,like,hide\n", "type_column", {"type_column": "type"}),
        ("user,item,von,bis\na,x,2024-01-05,2024-01-06\n", "time_column", {"time_column": "none"}),
        ("user,show\na,2024-01-05 20:00\n", "item_column", {"item_column": "show"}),
        ("user,item\na,N1 N22 N3\nb,N4 N5 N6 N7\n", "baskets", {"layout": "baskets"}),
        ("item,date\nx,2024-01-05\n", "set user to", {"user": "me"}),
    ],
)
def test_what_is_unclear_is_refused_and_the_option_settles_it(interactions, text, remedy, options):
    with pytest.raises(Invalid, match=remedy):
        interactions(text, "events")
    assert interactions(text, "events", **options)[1].rejected == 0


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("t_dat", "2018-09-20"),
        ("zeit", "1537401600000"),
        ("birth_date,t_dat,phone", "1980-01-01,20.09.2018,1512345678"),
        ("approved,purchase_stamp", "2018-09-25,2018-09-20"),
        ("time,day", "35,2018-09-20"),
        ("time,day", "00:00,2018-09-20"),
    ],
)
def test_a_date_is_found_under_any_name(interactions, names, cells):
    assert interactions(f"user,item,{names}\na,x,{cells}\n", "events", show="time")[0] == ["2018-09-20T00:00:00Z"]


def test_the_date_of_something_else_is_left_out(interactions):
    times, report = interactions("order_id,sku,shipping_limit_date,app\n1,x,2018-09-20,1.2.10\n", "events", show="time")
    assert times == [None] and "shipping_limit_date" in report.warnings[0]


def test_dates_that_all_fall_in_1970_are_named(interactions):
    assert "1970" in interactions("user,item,timestamp\na,x,1700000\n", "events")[1].warnings[0]


def test_a_products_type_and_weight_are_not_the_events(interactions):
    text = "order_id,sku,type,weight\n1,a,Watch,250\n1,b,Ring,4\n2,c,Chain,9\n"
    rows, report = interactions(text, "events", show="type value", event_type="purchase")
    assert (set(rows), len(report.warnings)) == ({("purchase", 1)}, 2)
    assert interactions("order_id,sku,type\n1,a,sale\n2,a,refund\n", "events", show="type")[0] == ["sale", "refund"]
    assert interactions("user,item,type,weight\n1,a,hum,250\n", "events", show="type value")[0] == [("hum", 250)]


@pytest.mark.parametrize("cells", ["interaction,{}", "{},track"])
def test_of_two_columns_of_types_the_telling_one_is_read(interactions, cells):
    text = f"user,item,event,type\na,x,{cells.format('click')}\na,y,{cells.format('dislike')}\n"
    assert interactions(text, "events", show="type")[0] == ["click", "dislike"]


def test_a_label_of_no_is_an_impression(interactions):
    assert interactions(rated(1, 0, name="label"), "events", show="type")[0] == ["interaction", "impression"]
    assert interactions(rated("EMI", "Sub Pop", name="label"), "events", show="type")[0] == ["interaction"] * 2
    assert interactions(rated(1, 0, name="label"), "events", show="type", value_column="none")[0] == ["interaction"] * 2


@pytest.mark.parametrize(
    ("text", "users"),
    [
        ("session_id,user_pseudo_id,item\ns,a,x\n", ["a"]),
        ("userId,anonymousId,item\n,a,x\nb,c,x\n", ["a", "b"]),
        ("customer_id,customer_unique_id,item\no,a,x\n", ["a"]),
        ("Member_number,itemDescription\na,milk\n", ["a"]),
    ],
)
def test_names_of_users(interactions, text, users):
    assert interactions(text, "events", show="user")[0] == users


@pytest.mark.parametrize("role", ["user", "value", "time", "type", "order", "title"])
def test_any_guess_can_be_switched_off(interactions, role):
    text = "user,item,quantity,date,event,order_id,title\na,x,2,2024-01-05,view,1,Lamp\n"
    columns = interactions(text, "events", **{f"{role}_column": "none"})[1].understood["columns"]
    assert role not in columns and len(columns) == 6


@pytest.mark.parametrize(("ratings", "missing"), [((-1, 10, 8, 1), "-1"), ((0, 5, 0, 3, 0, 8, 0, 10), "0")])
def test_a_probable_not_rated_is_asked_about(interactions, ratings, missing):
    with pytest.raises(Invalid, match=f"set missing to {missing}"):
        interactions(rated(*ratings))
    assert min(interactions(rated(*ratings), show="value", missing=missing)[0]) > 0
    assert interactions(rated(*ratings), show="value", missing="none")[0] == list(ratings)
    assert interactions(rated(*ratings), show="value", scale=(-1, 10))[0] == list(ratings)


@pytest.mark.parametrize("ratings", [(-1, 1) * 5, (0, 0, 0, 1), (-1, 0, 1, 2), range(11), (-9.5, -1, 0, 0, 0, 8.2)])
def test_real_scales_keep_their_zeros_and_negatives(interactions, ratings):
    values, report = interactions(rated(*ratings), show="value")
    assert (values, report.warnings) == (list(ratings), [])


def test_our_own_export_keeps_its_ratings(interactions):
    text = "user_id,item_id,rating,timestamp\na,x,-1,\na,y,3,\na,z,5,2024-01-05T00:00:00Z\n"
    assert interactions(text, show="value")[0] == [-1, 3, 5]
