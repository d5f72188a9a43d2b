"""Every collection in a request has a limit, and a request past one costs the server little."""

import json
import sys
from pathlib import Path

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from app.api.bodies import factors as factor_bodies
from app.api.bodies.factors import RUN_BYTES, FactorsReader
from app.api.bodies.whole import MAX_JSON_VALUES, BodyReader
from app.api.problems import status_of
from app.engine.registry import Definition
from app.errors import Invalid, Problem
from app.service.data.datasets import SettingsBody
from app.service.data.events import Events
from app.service.lists.requests import ListRequest
from app.service.models.factors import FactorsBody
from app.service.service import Service
from app.settings import Settings
from app.store.edit import editing
from tests.support import servers
from tests.support.client import SPACE, Dataset, without_list_ids
from tests.support.servers import Commands

MIB = 1024**2
LISTS, FACTORS = ("POST", "/recommendations"), ("PUT", "/models/given/factors")


def _unlimited(schema, document, place):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        schema, place = document["components"]["schemas"][name], name
    is_map = schema.get("type") == "object" and schema.get("additionalProperties") is not False
    is_anything = not schema.keys() & {"type", "anyOf", "oneOf", "allOf", "enum", "const"}
    if (is_map and "maxProperties" not in schema) or (
        (schema.get("type") == "array" or is_anything) and "maxItems" not in schema
    ):
        yield place
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    for part in [*inner, *schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]:
        if isinstance(part, dict):
            yield from _unlimited(part, document, place)
    for name, part in schema.get("properties", {}).items():
        yield from _unlimited(part, document, f"{place}.{name}")


def test_every_list_and_map_of_every_operation_has_a_limit(server):
    document, schemas = server.get("/openapi.json").json(), {}
    for operation in (operation for methods in document["paths"].values() for operation in methods.values()):
        name = operation["operationId"]
        schemas |= {f"{name}?{each['name']}": each["schema"] for each in operation["parameters"]}
        for body in operation.get("requestBody", {}).get("content", {}).values():
            schemas[name] = body["schema"]
    assert {"add_events", "put_factors", "recommend_for_user?fields"} <= schemas.keys()
    assert {found for place, schema in schemas.items() for found in _unlimited(schema, document, place)} == set()


@pytest.mark.parametrize("annotation", [list[int], dict[str, int], list[dict] | None])
def test_a_collection_with_no_limit_would_be_found(annotation):
    assert set(_unlimited(TypeAdapter(annotation).json_schema(), {}, "here")) == {"here"}


@pytest.mark.parametrize(
    ("annotation", "body"),
    [
        (ListRequest, {"fields": [0] * 1000}),
        (ListRequest, {"candidates": [[]] * 1000}),
        (ListRequest, {"history": [{"item": "a", "unknown": 0}] * 1000}),
        (ListRequest, {"max_per": dict.fromkeys(map(str, range(1000)))}),
        (SettingsBody, {"event_types": dict.fromkeys(map(str, range(1000)), 0)}),
        (FactorsBody, {"items": {str(item): [None] * 100 for item in range(100)}}),
        (Events, [{"user": "a", "item": "b", "type": "view", "unknown": 0}] * 1000),
    ],
)
def test_checking_stops_at_the_first_bad_entry(annotation, body):
    with pytest.raises(ValidationError) as refusal:
        TypeAdapter(annotation).validate_json(json.dumps(body))
    assert refusal.value.error_count() == 1


@given(st.text(',:[]{}"\\a', min_size=1, max_size=12))
def test_what_is_in_a_string_neither_counts_as_values_nor_hides_them(piece):
    reader, text = BodyReader(list[str | int]), piece * MAX_JSON_VALUES
    most = [text, *[0] * (MAX_JSON_VALUES - 2), piece]
    assert reader.parse(orjson.dumps(most)) == most
    with pytest.raises(Invalid, match="100,000 values"):
        reader.parse(orjson.dumps([*most, 0]))


def _keys(count):
    return b",".join(b'"%x":0' % number for number in range(count))


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    """A dataset on a server with a process to itself, and a function that says how far a call made that grow."""
    if sys.platform != "linux":
        pytest.skip("it reads a process's peak memory as Linux gives it")
    with Commands(tmp_path_factory.mktemp("limits") / "home") as likewise:
        data = Dataset(likewise.serve(auto_train="false"), "films").with_films()
        process = Path(f"/proc/{likewise.servers[0].pid}")

        def peak():
            return int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024

        def growth_of(call):
            (process / "clear_refs").write_text("5")
            before = peak()
            return call(), peak() - before

        yield data, growth_of


HOSTILE = {
    "empty lists": (*LISTS, lambda: b'{"fields":[%b[]]}' % (b"[]," * 5_000_000), 422, "100,000 values"),
    "too many fields": (*LISTS, lambda: {"fields": list(map(str, range(2001)))}, 422, "at most 2000"),
    "unknown keys": (*LISTS, lambda: b"{%b}" % _keys(1_000_000), 422, "100,000 values"),
    "unknown keys within the limit": (*LISTS, lambda: b"{%b}" % _keys(99_000), 422, "Unknown field '0'"),
    "unknown keys in every event": (
        "POST",
        "/events",
        lambda: b"[%b]" % b",".join([b"{%b}" % _keys(100)] * 10_000),
        422,
        "100,000 values",
    ),
    "commas": (*LISTS, lambda: {"fields": "ab," * 5_000_000}, 422, "fields: a list of names has at most"),
    "commas in caps": (*LISTS, lambda: {"max_per": "a:1," * 4_000_000}, 422, "max_per: at most 10"),
    "commas in models": ("POST", "/evaluations", lambda: {"models": "ab," * 5_000_000}, 422, "10,000 commas"),
    "a long name": (*LISTS, lambda: {"model": "ab" * 7 * MIB}, 404, "Choose from"),
    "a long field": (*LISTS, lambda: {"fields": ["ab" * 7 * MIB]}, 422, "Choose from"),
    "deep nesting": (*LISTS, lambda: b'{"fields":' + b"[" * 50_000, 400, "recursion"),
    "lists in an attribute": (
        "PUT",
        "/items/x",
        lambda: b'{"attributes":{"a":[%b[]]}}' % (b"[]," * 5_000_000),
        422,
        "100,000 keys, lists and objects",
    ),
    "attributes": ("PUT", "/users/x", lambda: b'{"attributes":{%b}}' % _keys(4001), 422, "at most 4000"),
    "a model's parameters": (
        "PUT",
        "/models/m",
        lambda: b'{"algorithm":"content","params":{"weights":{%b}}}' % _keys(2001),
        422,
        "at most 2000",
    ),
    "an endless row": (*FACTORS, lambda: b'{"items":{"a":[%b0]}}' % (b"0," * 16 * MIB), 422, "not rows"),
    "rows of lists": (*FACTORS, lambda: b'{"items":{%b"a":[0]}}' % (b'"a":[[]],' * MIB), 422, "100,000 values"),
    "rows of nulls": (*FACTORS, lambda: b'{"items":{%b"a":[0]}}' % (b'"a":[null],' * MIB), 422, "items.a[0]"),
    "a long search": ("GET", "/items?q=" + "a+" * 20_000, lambda: None, 422, "1000 characters"),
    "a repeated parameter": ("GET", "/users/s0/recommendations?" + "pin=a&" * 5000, lambda: None, 422, "at most 1000"),
}


@pytest.mark.parametrize("shape", HOSTILE)
def test_a_hostile_request_is_refused_briefly_and_in_little_memory(apart, shape):
    (data, growth_of), (method, path, body, status, cause) = apart, HOSTILE[shape]
    detail, growth = growth_of(lambda: data.refusal(status, method, path, body()))
    assert cause in detail
    assert len(detail) <= 4000
    assert growth < 150 * MIB


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predictions", {"pairs": [{"user": "s0", "item": "alien"}] * 4000}),
        ("/recommendations/bulk", {"users": ["nobody"] * 1000, "n": 4, "pin": SPACE}),
    ],
)
def test_a_reply_that_repeats_long_texts_is_never_whole_in_memory(apart, path, body):
    data, growth_of = apart
    for film in SPACE:
        data.call("PATCH", f"/items/{film}", {"attributes": {"plot": "a" * 100_000}})

    def size():
        with data.client.stream("POST", data.base + path, json={**body, "fields": ["plot"], "model": "auto"}) as reply:
            return sum(map(len, reply.iter_raw()))

    data.train()
    sent, growth = growth_of(size)
    assert sent > 4000 * 100_000
    assert growth < 100 * MIB


def test_a_reply_in_chunks_is_the_same_json(films):
    films.call("PATCH", "/items/alien", {"attributes": {"plot": 'a "long", é plot ' * 5000}})
    options = {"fields": ["plot"], "include_seen": True, "explain": True, "n": 30}
    users = ["s0", "r1", "nobody"] * 10
    reply = films.send("POST", "/recommendations/bulk", {"users": users, **options})
    assert "content-length" not in reply.headers
    alone = [{"user": user, **films.call(*LISTS, {"user": user, **options})} for user in users]
    assert without_list_ids(reply.json()) == without_list_ids({"results": alone})


def test_reasons_do_not_depend_on_how_many_are_asked_for(demo):
    user = demo.ids("/users")[0]
    listed = demo.results(f"/users/{user}/recommendations", n=450, explain=True, model="svd")
    pairs = [{"user": user, "item": result["id"]} for result in listed]
    predicted = demo.call("POST", "/predictions", {"pairs": pairs, "explain": True, "model": "svd"})["results"]
    assert len(listed) > 200
    for result, prediction in list(zip(listed, predicted, strict=True))[::20]:
        options = {"explain": True, "model": "svd"}
        [alone] = demo.call(*LISTS, {"user": user, "candidates": [result["id"]], **options})["results"]
        assert [reason["id"] for reason in result["reasons"]] == [reason["id"] for reason in alone["reasons"]]
        [alone] = demo.results(f"/users/{user}/predictions", item=result["id"], **options)
        assert (prediction["item"], prediction["rating"]) == (alone["item"], pytest.approx(alone["rating"]))


def test_the_fullest_valid_requests_are_taken(data):
    names = [f"a{number}" for number in range(1997)]
    attributes = {name: ["x", "y"] * 50 for name in names}
    attributes |= {"plot": ',"[{:' * 20_000, "tags": list(map(str, range(1000))), "vector": [0.5] * 4096}
    assert len(data.call("PUT", "/items/0", {"attributes": attributes})["attributes"]) == 2000
    ids = [f"{number},[{{:," for number in range(10_000)]
    event = {"user": "u", "type": "rating", "value": 3, "time": "2024-05-01T12:00:00Z", "order": None}
    assert data.events(*({**event, "item": id_} for id_ in ids)) == {"stored": 10_000}
    question = {
        "history": [{"item": id_, "rating": 3, "type": "rating"} for id_ in ids],
        "candidates": ["0", *ids[1:]],
        "exclude": ids,
        "pin": ids[:1000],
        "fields": list(attributes),
    }
    assert len(data.call(*LISTS, question)["results"][0]["attributes"]) == 2000
    pairs = [{"user": "u", "item": id_} for id_ in ids * 2]
    assert len(data.call("POST", "/predictions", {"pairs": pairs})["results"]) == 20_000

    for path, body in [("/predictions", {"pairs": pairs}), ("/recommendations/bulk", {"users": ids[:1000], "n": 20})]:
        assert "5,000,000 attribute values" in data.refusal(422, "POST", path, {**body, "fields": names[:251]})


def test_a_stored_scenario_that_repeats_its_fields_still_serves(likewise):
    data = Dataset(likewise.serve(auto_train="false"), "films").with_films()
    likewise.stop()
    with Service(Settings(home=likewise.home, database_url=servers.database_for(likewise.home))) as service:
        service.submit(_store_scenario, "films", {"fields": ["year", "genres"] * 60_000}).result()
    data = Dataset(likewise.serve(auto_train="false"), "films")
    assert data.results("/users/s0/recommendations", scenario="old")[0]["attributes"].keys() == {"year", "genres"}


def _store_scenario(connection, name, options):
    with editing(connection, name, data=False) as edit:
        edit.dataset.scenarios["old"] = options


def test_a_stored_model_that_repeats_its_attributes_still_loads():
    stored = {"algorithm": "content", "params": {"attributes": ["year", "genres"] * 60_000}}
    assert Definition(**stored).resolve()[1].attributes == ["year", "genres"]


def _factors(rows=3000):
    numbers = np.random.default_rng(0).normal(size=(rows, 4)).tolist()
    keys = [f'{number}],"items": {{é\\' for number in range(rows)]
    table = dict(zip(keys, numbers, strict=True))
    return {"users": {**table, "items": [1, 2, 3, 4]}, "singular_values": [4, 3, 2, 1], "items": table}


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":"), "sort_keys": True}])
def test_factors_are_read_in_runs_as_they_would_be_whole(style):
    text = json.dumps(_factors(), **style).encode()
    body, whole = FactorsReader().parse(text), FactorsBody.model_validate_json(text)
    assert len(text) > 4 * RUN_BYTES
    assert body.singular_values == whole.singular_values
    for side in ("users", "items"):
        assert [(key, list(row)) for key, row in getattr(body, side).items()] == list(getattr(whole, side).items())


@pytest.mark.parametrize(
    ("row", "status", "cause"),
    [
        ('"bad": [1, 2, 3],', 422, "'bad' has 3 factors"),
        ('"bad": [1, 2, 3, NaN],', 422, "users.bad[3]"),
        ('"bad": [1, 2, 3, "]"],', 422, "users.bad[3]"),
        ('"bad": {"items": {"a": [1], "b": [2]}},', 422, "users.bad"),
        ('"": [1, 2, 3, 4],', 422, "1 to 256"),
        ('"bad": [1, 2, 3, 4,],', 400, "trailing comma."),
        ('"bad": [1, 2, 3, 4],}, "users": {', 400, "trailing comma."),
    ],
)
def test_a_bad_row_among_many_is_named(row, status, cause):
    text = json.dumps(_factors()).replace('"1500]', row + '"1500]', 1)
    with pytest.raises(Problem) as refusal:
        FactorsReader().parse(text.encode())
    assert (status_of(refusal.value), cause in refusal.value.detail) == (status, True), refusal.value.detail


def test_the_rows_of_factors_are_counted(monkeypatch):
    monkeypatch.setattr(factor_bodies, "MAX_UPLOADED_ROWS", 6000)
    with pytest.raises(Invalid, match="at most 6,000"):
        FactorsReader().parse(orjson.dumps(_factors()))


def test_a_large_body_of_factors_is_taken_in_little_memory(apart):
    data, growth_of = Dataset(apart[0].client, "factors"), apart[1]
    rows = {str(item): [item % 7, *[0.5] * 999] for item in range(5000)}
    reply, growth = growth_of(lambda: data.send(*FACTORS, orjson.dumps({"items": rows}), wait=True))
    assert reply.status_code == 200
    assert growth < 200 * MIB
    assert data.get("/models/given/factors", form="folded")["items"].keys() == rows.keys()
