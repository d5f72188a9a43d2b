import re

import pytest

from tests.support.client import Dataset
from tests.support.servers import bearer, running

QUESTIONS = (
    "/tokens",
    "/pages",
    "/recommendations",
    "/recommendations/bulk",
    "/predictions",
    "/similarities",
    "/proximity",
)
DATA = re.compile(r"/events|/demo|/imports(/preview|/\{job\})?|/(items|users)/\{\w+\}(/merge|/ratings/\{item\})?")


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    home = tmp_path_factory.mktemp("keyed")
    with running("192.0.2.1", home=home, api_key="secret", auto_train=False) as client:
        client.headers.update(bearer("secret"))
        for name in ("mine", "theirs"):
            Dataset(client, name).rate("a", "x", 5)
        yield client, home


@pytest.mark.parametrize("scope", ["read", "write", "admin"])
def test_on_every_route_a_key_reaches_only_its_own_dataset_and_scope(keyed, scope):
    client, _ = keyed
    headers = bearer(client.post("/v1/keys", json={"scope": scope, "datasets": ["mine"]}).json()["key"])
    assert [each["name"] for each in client.get("/v1/datasets", headers=headers).json()["results"]] == ["mine"]
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        within = path.removeprefix("/v1/datasets/{dataset}")
        for method in operations if path.startswith("/v1/") and path not in ("/v1/datasets", "/v1/algorithms") else ():
            # The unknown parameter has a request that is let in refused before it changes anything.
            own, other = (
                client.request(method, path.replace("{dataset}", name) + "?unknown=1", headers=headers).status_code
                for name in ("mine", "theirs")
            )
            reads = method == "get" or within in QUESTIONS
            allowed = within != path and (
                reads or scope == "admin" or (scope == "write" and bool(DATA.fullmatch(within)))
            )
            assert (own, other) == (422 if allowed else 403, 403), (method, path)


def test_a_key_is_shown_once_stored_as_a_hash_and_revoked_at_once(keyed):
    client, home = keyed
    made = client.post("/v1/keys", json={"name": "frontend"}).json()
    key = made.pop("key")
    assert made in client.get("/v1/keys").json()["results"]
    assert not any(key.encode() in file.read_bytes() for file in home.glob("likewise.db*"))
    assert [client.get(path, headers=bearer(key)).status_code for path in ("/v1/datasets/theirs", "/v1/keys")] == [
        200,
        403,
    ]
    assert client.delete(f"/v1/keys/{made['id']}").status_code == 204
    assert client.get("/v1/datasets/theirs", headers=bearer(key)).status_code == 401


def test_a_key_from_the_command_line_holds_at_once_on_a_running_server(likewise):
    client = likewise.serve(open="false")
    key = re.search(r"lw_\S+", likewise.run("keys", "create", "--scope", "write", "--datasets", "a,b")).group()
    assert [client.put("/v1/datasets/b/items/x", headers=h).status_code for h in ({}, bearer(key))] == [401, 200]
    id_, *described = likewise.run("keys", "list").split()
    assert described == ["write", "a,b"]
    likewise.run("keys", "revoke", id_)
    assert client.get("/v1/datasets", headers=bearer(key)).status_code == 401


def test_on_an_open_server_a_key_keeps_its_scope_and_tokens_last_only_while_it_is_open(tmp_path):
    def asked_with(credential):
        return client.post("/v1/datasets/d/recommendations", json={}, headers=bearer(credential)).status_code

    with running(home=tmp_path, auto_train=False, open=True) as client:
        key = client.post("/v1/keys", json={"scope": "read"}).json()["key"]
        assert [client.put("/v1/datasets/d", headers=h).status_code for h in (bearer(key), {})] == [403, 200]
        assert client.get("/v1/datasets", auth=("user", "password")).status_code == 401
        token = client.post("/v1/datasets/d/tokens", json={}).json()["token"]
        assert [asked_with(key), asked_with(token)] == [200, 200]
    with running(home=tmp_path, auto_train=False, open=False) as client:
        assert [asked_with(key), asked_with(token)] == [200, 401]
