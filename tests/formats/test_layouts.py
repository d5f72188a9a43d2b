import pytest

from app.errors import Invalid
from app.formats.records import properties
from app.formats.sources import delimited

BASKETS = [["milk", "rye bread", "tea"], ["tea"], ["ham", "milk"]]
PLAIN = "milk,rye bread,tea\ntea\nham,milk\n"


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 100)
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 40)
    monkeypatch.setattr(properties, "_IDS_AT_ONCE", 3)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "Till report\n\n" + PLAIN,
        "sep=,\n# Exported today\n" + PLAIN,
        "milk;rye bread;tea\r\ntea;;\r\nham;milk;\r\n",
        "Item(s),Item 1,Item 2,Item 3\n3,milk,rye bread,tea\n1,tea,,\n2,ham,milk,\n",
        "3,milk,rye bread,tea\n1,tea\n2,ham,milk\n",
        "0,1,2\nmilk,rye bread,tea\ntea,,\nham,milk,\n",
        "2024-01-05,milk,rye bread,tea\n2024-01-05,tea\n2024-01-06,ham,milk\n",
        'order_id,total,items\n1,9,"milk, rye bread, tea"\n2,3,tea\n3,5,"ham,milk"\n',
        "ham,milk,rye bread,tea\n0,1,1,1\n0,0,0,1\n1,1,0,0\n",
        '{"items": ["milk", "rye bread", "tea"]}\n{"items": ["tea"]}\n{"items": ["ham", "milk"]}\n',
    ],
)
def test_one_basket_a_line(interactions, text):
    rows, report = interactions(text, "events", layout="baskets", show="user order item")
    orders = {}
    for user, order, item in rows:
        orders.setdefault((user, order), []).append(item)
    assert (list(orders.values()), {user for user, _ in orders}) == (BASKETS, {None})
    assert report.understood["layout"] == "baskets"


def test_baskets_are_read_under_numbered_headings_and_else_asked_about(interactions):
    assert len(interactions("Item 1,Item 2,Item 3\n" + PLAIN, "events")[0]) == 6
    with pytest.raises(Invalid, match="layout to baskets"):
        interactions(PLAIN, "events")
    with pytest.raises(Invalid, match="order_column or user_column"):
        interactions("71,milk,tea\n72,ham\n", "events", layout="baskets")


def test_baskets_may_have_a_user(interactions):
    rows, _ = interactions("7 1 2\n8 2\n", "events", layout="baskets", user_column="1", show="user item")
    assert rows == [("7", "1"), ("7", "2"), ("8", "2")]


def test_a_basket_is_the_same_order_only_in_the_same_file(interactions, small_batches):
    def orders(text):
        return set(interactions(text, "events", layout="baskets", show="order")[0])

    assert len(orders(PLAIN * 20)) == 60
    assert orders(PLAIN) < orders(PLAIN * 20)
    assert orders(PLAIN).isdisjoint(orders("jam,tea\nham\n"))


def test_blocks_under_an_item(interactions, small_batches):
    text = "".join(f"{item}:\n" + "".join(f"{user},4,2005-09-06\n" for user in range(20)) for item in (1, 2))
    rows, report = interactions(text, show="user item value time")
    assert rows == [(str(user), item, 4, "2005-09-06T00:00:00Z") for item in "12" for user in range(20)]
    assert report.understood["layout"] == "item-blocks"


def test_other_blocks_must_say_whose_they_are(interactions):
    text = "1:\n10,4\n11,5\n2:\n10,3\n"
    with pytest.raises(Invalid, match="item-blocks"):
        interactions(text)
    assert interactions(text, layout="user-blocks")[0] == [("1", "10", 4), ("1", "11", 5), ("2", "10", 3)]


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("Book Id,Title,My Rating,Average Rating\n1,A,5,4.3\n2,B,0,4.0\n", "1"),
        ("Const,Your Rating,Date Rated,Title\ntt1,5,2024-01-05,A\n", "tt1"),
        ("Name,Year,Rating\nAlien,1979,5\n", "Alien"),
        ("10,5\n", "10"),
    ],
)
def test_a_personal_export(interactions, text, item):
    rows, report = interactions(text, user="me")
    assert (rows, report.understood["user"]) == ([("me", item, 5)], "me")


def test_the_rows_of_several_users_are_not_given_to_one(interactions):
    with pytest.raises(Invalid, match="several users"):
        interactions("user,item,rating\na,x,1\nb,x,2\n", user="me")


def test_the_latest_value_of_a_property_wins(records, small_batches):
    lines = [f"{1435460400 + time},{id},{rest}" for time, rest in [(9, "size,7"), (1, "size,5")] for id in range(10)]
    text = "\n".join(["timestamp,itemid,property,value", *lines, "1435460400,0,colour,red", "1435460400,1,,red"])
    rows, report = records(text)
    # An item with no row for a property has no None for it, which would clear what another file gave.
    assert dict(rows.attributes) == {str(id): {"size": 7} for id in range(10)} | {"0": {"size": 7, "colour": "red"}}
    assert (report.read, report.rejected, report.understood["layout"]) == (22, 1, "properties")


def test_a_property_that_is_repeated_with_no_time_is_a_list(records):
    text = "id,user_id,key,value\n1,a,likes,jazz\n2,a,likes,folk\n3,a,age,30\n4,a,age,31\n"
    assert dict(records(text, "users")[0].attributes) == {"a": {"likes": ["jazz", "folk"], "age": 31}}


def test_properties_beside_other_columns_are_asked_about(records):
    with pytest.raises(Invalid, match="layout to properties"):
        records("sku,property,value,note\na,size,5,x\na,colour,red,y\n")


def test_the_layout_says_whether_rows_are_properties(records):
    assert dict(records("a,size,5\n", layout="properties")[0].attributes) == {"a": {"size": 5}}
    assert list(records("sku,name,value\na,Lamp,5\nb,Desk,9\n")[0].types) == ["title", "value"]
    assert list(records("sku,property,value\na,size,5\n", layout="long")[0].types) == ["property", "value"]
