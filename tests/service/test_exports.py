import csv
import io
import itertools
import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from app.formats import batching
from tests.support.client import Dataset, segment

AWKWARD = [
    "=1+1",
    "-5",
    "@x",
    "'=q",
    "'Til",
    " a ",
    "b '",
    "17850.0",
    "007",
    "NA",
    "NULL",
    "1.5E+12",
    'q"r',
    "x,y;z",
    "a\nb",
    "c\r\nd",
    "a|b",
    "[1]",
    "é千",
    "true",
    "2024-01-01",
]
texts = st.sampled_from(AWKWARD) | st.text("ab '\"=,;.0\t", min_size=1, max_size=4).filter(
    lambda text: text not in (".", "..")
)
numbers = st.sampled_from([0, 1, -2, 4.5, 1.234, 1e-7, 1250, 0.1 + 0.2])
times = st.sampled_from([0, 86_400, 1_700_000_000, "2024-05-01T12:00:00.000001Z", "1960-01-02"])
values = {
    "category": texts,
    "text": texts,
    "id": texts,
    "number": numbers,
    "flag": st.booleans(),
    "time": times,
    "tags": st.lists(texts, max_size=3),
    "vector": st.lists(numbers, min_size=1, max_size=3),
}
attribute_types = st.dictionaries(
    st.sampled_from(["title", "name", "hidden", "=x", "a:text", "year", "tags"]),
    st.sampled_from(list(values)),
    max_size=4,
)
states = st.fixed_dictionaries({}, optional={"hidden": st.booleans(), "expires_at": times})
events = st.fixed_dictionaries(
    {"user": texts, "item": texts, "type": st.sampled_from(["rating", "rating", "View"]) | texts, "value": numbers},
    optional={"time": times, "order": texts},
)
numbered = itertools.count()


def everything(data):
    described = data.get()
    users = {
        user["id"]: (user["attributes"], data.results(f"/users/{segment(user['id'])}/history"))
        for user in data.results("/users", n=99)
    }
    items = {item: data.get(f"/items/{segment(item)}") for item in data.ids("/items", n=99)}
    # Ratings and events are separate files, so their order within one moment is not kept.
    users = {user: (attributes, sorted(history, key=str)) for user, (attributes, history) in users.items()}
    return described["counts"], described["item_attributes"], described["user_attributes"], users, items


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@settings(max_examples=12, phases=[Phase.generate])
@given(choices=st.data())
def test_export_then_import_gives_the_same_dataset(server, format, choices):
    original, copy = (Dataset(server, f"round-{next(numbered)}") for _ in range(2))
    types = choices.draw(attribute_types)
    original.call("PUT", "", {"item_attributes": types, "user_attributes": types})
    attributes = st.fixed_dictionaries({}, optional={name: values[type_] for name, type_ in types.items()})
    for key in choices.draw(st.lists(texts, min_size=1, max_size=3)):
        original.call("PUT", f"/items/{segment(key)}", {"attributes": choices.draw(attributes), **choices.draw(states)})
        original.call("PUT", f"/users/{segment(key)}", {"attributes": choices.draw(attributes)})
    basics = [
        {"order": "o", "item": "gone", "type": "purchase"},
        {"user": "u", "item": "gone", "type": "rating", "value": 0},
    ]
    original.events(*basics, *choices.draw(st.lists(events, max_size=6)))
    original.call("DELETE", "/items/gone")
    for kind in ("items", "users", "ratings", "events"):
        copy.load(
            kind, original.send("GET", f"/exports/{kind}", format=format).content, f"{kind}.{format}", strict=True
        )
    assert everything(copy) == everything(original)


def test_no_text_in_a_csv_is_a_formula_and_numbers_stay_numbers(data):
    data.rate("=cmd", "@x", -1, time="2024-05-01")
    data.call("PUT", "/items/@x", {"attributes": {"title": "+1 Story", "-": "-"}})
    assert (
        data.send("GET", "/exports/ratings").text
        == "user_id,item_id,rating,timestamp\n'=cmd,'@x,-1.0,2024-05-01T00:00:00Z\n"
    )
    assert data.send("GET", "/exports/items").text == "item_id,title,'-\n'@x,'+1 Story,'-\n"
    assert data.send("GET", "/exports/events").text == "user_id,item_id,type,value,timestamp,order\n"


def test_json_lines_leave_out_what_a_record_lacks(data):
    data.call("PUT", "", {"item_attributes": {"title": "text", "price": "number", "colour": "category"}})
    data.load("items", "item_id,title,price,expires_at\na,A,,\nb,,2.5,2030-01-01\nc,,,\n")
    assert [json.loads(line) for line in data.send("GET", "/exports/items", format="jsonl").text.splitlines()] == [
        {"item_id": "a", "title": "A", "colour:category": None},
        {"item_id": "b", "price": 2.5, "expires_at": "2030-01-01T00:00:00Z"},
        {"item_id": "c"},
    ]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_the_last_record_has_a_say_in_the_headings_and_types(data, format, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 50)
    rows = "".join(f"i{k},{k + 2},,{k + 2},\n" for k in range(12))
    data.load("items", f"item_id,price,late,size:category,hidden\n{rows}last,0.5,a|b,M,true\n")
    copy = Dataset(data.client, f"{data.name}-copy")
    copy.load("items", data.send("GET", "/exports/items", format=format).content, strict=True)
    assert everything(copy) == everything(data)
    assert copy.get("/items/last")["attributes"] == {"price": 0.5, "late": ["a", "b"], "size": "M"}


def test_an_unknown_dataset_has_no_export(data):
    data.refusal(404, "GET", "/exports/items")


def test_every_users_list_for_a_mailing(films):
    rows = list(csv.DictReader(io.StringIO(films.send("GET", "/exports/recommendations", n=2, model="item-knn").text)))
    assert len(rows) == 24
    assert [(row["rank"], row["item_id"]) for row in rows if row["user_id"] == "s0"] == list(
        zip("12", films.top("s0", n=2, model="item-knn"), strict=True)
    )
    films.refusal(404, "GET", "/exports/recommendations", model="nope")
    assert "'n'" in films.refusal(422, "GET", "/exports/items", n=3)
