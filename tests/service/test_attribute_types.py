"""Who may change an attribute's type, and how the limit on attributes is kept."""

import pytest

from app.formats import batching
from app.store import attributes
from tests.support.client import Dataset
from tests.support.servers import client_for, running

JUNK = {"attributes": {f"a{k}": "x" for k in range(1998)}}


@pytest.mark.parametrize(
    "removal", [("DELETE", None, {}), ("DELETE", None, {"purge": True}), ("PUT", {"attributes": {}}, {})]
)
def test_attributes_that_nothing_has_any_more_make_room(data, removal):
    data.call("PUT", "", {"item_attributes": {"zip": "category"}})
    data.call("PUT", "/items/kept", {"attributes": {"price": 3}})
    data.call("PUT", "/items/junk", JUNK)
    assert "2000 different" in data.refusal(422, "PUT", "/items/new", {"attributes": {"title": "New"}})
    data.call(removal[0], "/items/junk", removal[1], **removal[2])
    data.call("PUT", "/items/new", {"attributes": {"title": "New"}})
    assert data.get()["item_attributes"] == {"zip": "category", "price": "number", "title": "text"}
    assert data.call("PATCH", "/items/junk", {})["attributes"] == {}


def test_a_file_finds_room_too_and_what_a_scenario_names_is_kept(data):
    data.call("PUT", "/items/junk", {"attributes": JUNK["attributes"] | {"brand": "x", "size": 1}})
    data.call("PUT", "/scenarios/s", {"filter": "size > 0", "max_per": {"brand": 1}})
    data.call("DELETE", "/items/junk", purge=True)
    data.load("events", "user,item,product name\na,x,Teapot\n")
    data.load("items", "item_id,colour\nx,red\n")
    assert set(data.get()["item_attributes"]) == {"brand", "size", "title", "colour"}


def test_a_declaration_can_be_taken_back(data):
    data.call("PUT", "", {"user_attributes": {f"a{k}": "number" for k in range(2000)}})
    data.refusal(422, "PUT", "/users/a", {"attributes": {"age": 3}})
    data.call("PUT", "", {"user_attributes": {"a7": None}})
    data.call("PUT", "/users/a", {"attributes": {"age": 3}})


def test_only_an_admin_changes_a_type(tmp_path):
    with running(home=tmp_path, api_key="secret", auto_train=False) as client:
        client.headers["Authorization"] = "Bearer secret"
        key = client.post("/v1/keys", json={"scope": "write"}).json()["key"]
        admin = Dataset(client, "d")
        writer = Dataset(client_for(client.base_url.port, headers={"Authorization": f"Bearer {key}"}), "d")
        admin.call("PUT", "", {"item_attributes": {"sale": "flag", "tags": "category"}})
        writer.load("items", "item_id,zip:number,stock\nx,123,1\n")
        writer.load("users", "user_id,age\na,30\n")
        before = admin.get()
        for kind, file in [
            ("items", "item_id,zip:category\nx,124\n"),
            ("items", "item_id:token,zip:token_seq\nx,1 2\n"),
            ("items", "item_id,sale\nx,5\n"),
            ("items", "userId,movieId,tag\n1,x,funny\n"),
            ("users", "user_id,age:text\na,31\n"),
        ]:
            assert "admin" in writer.refusal(403, "POST", "/imports", file, kind=kind, wait=True)
        writer.refusal(422, "PATCH", "/items/x", {"attributes": {"sale": 5}})
        assert admin.get() == before
        writer.load("items", "item_id,zip:number,stock\nx,125,7\n")
        admin.load("items", "item_id,zip:category\nx,124\n")
        assert admin.get("/items/x")["attributes"] == {"zip": "124", "stock": 7}


def test_a_change_of_type_goes_batch_by_batch_and_is_all_or_nothing(data, monkeypatch):
    data.load("items", "item_id,size:category\n" + "".join(f"i{k},{k}\n" for k in range(30)) + "last,large\n")
    written, write = [], attributes.write_attributes
    monkeypatch.setattr(batching, "BATCH_BYTES", 50)
    monkeypatch.setattr(attributes, "write_attributes", lambda *given: (written.append(len(given[2])), write(*given)))
    assert "'last'" in data.refusal(422, "PUT", "", {"item_attributes": {"size": "number"}})
    assert sum(written) > 20
    assert max(written) < 10
    assert data.get("/items/i3")["attributes"] == {"size": "3"}
    data.call("PATCH", "/items/last", {"attributes": {"size": None}})
    data.call("PUT", "", {"item_attributes": {"size": "number"}})
    assert [item["attributes"].get("size") for item in data.get("/items", n=40)["results"]] == [*range(30), None]
