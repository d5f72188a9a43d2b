"""What a call with no key gets under the default settings: the demo's questions, ratings and events, and no more."""

import shutil
import socket

import pytest

from tests.support.client import Dataset
from tests.support.examples import operations
from tests.support.servers import Commands, bearer, kept_key, running

D = "/v1/datasets/demo"
QUESTION = f"{D}/items/star-wars/neighbors"
# Written out, so that no new route answers without a key by accident.
FOR_THE_DEMO = {
    *("recommend_for_user", "recommend", "recommend_in_bulk", "item_audience", "predict_for_user", "predict"),
    *("item_neighbors", "user_neighbors", "item_similarity", "user_similarity", "user_profile", "item_profile"),
    *("similarity_matrix", "proximity", "put_rating", "delete_rating", "add_events", "user_history"),
    *("user_segments", "recommend_by_query", "recommend_page"),
}
pytestmark = pytest.mark.sqlite


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """A home in which `serve --demo` has run."""
    with Commands(tmp_path_factory.mktemp("loaded") / "home") as likewise:
        likewise.serve("--demo", open="false", auto_train="false")
    return likewise.home


@pytest.fixture
def home(loaded, tmp_path):
    return shutil.copytree(loaded, tmp_path / "home")


def serving(home, peer=None, **settings):
    return running(peer, **{"home": home, "demo": True, "open": False, "auto_train": False} | settings)


def test_on_every_route_only_the_demos_questions_ratings_and_events_answer(home):
    with serving(home) as client:
        client.put("/v1/datasets/demo2", headers=bearer(kept_key(home))).raise_for_status()
        every = operations(client.get("/openapi.json").json())
        assert {each["operationId"] for each in every if each.get("x-demo")} == FOR_THE_DEMO
        for each in (each for each in every if not each["path"].startswith("/health/")):
            for name in ("demo", "demo2", "new", "Demo", "demo%2F..%2Fdemo2", "demo%20"):
                # The unknown parameter has a request that is let in refused before it changes anything.
                path = each["path"].replace("{dataset}", name) + "?unknown=1"
                reply = client.request(each["method"], path)
                if name == "demo" and each["operationId"] in FOR_THE_DEMO:
                    assert reply.status_code == 422, path
                    assert client.request(each["method"], path, headers=bearer("wrong")).status_code == 401
                else:
                    assert (reply.status_code, reply.headers.get("www-authenticate")) == (401, "Bearer"), path


def test_the_demo_answers_only_this_machine(home):
    with serving(home, cors_origins="*") as client:
        assert client.get(QUESTION).status_code == 200
        for headers in ({"Host": "example.com"}, {"X-Forwarded-For": "192.0.2.1"}, {"Origin": "https://example.com"}):
            assert client.get(QUESTION, headers=headers).status_code == 401
    for networks, status in [("", 401), ("172.16.0.0/12", 200)]:
        with serving(home, "172.18.0.1", trusted_networks=networks) as client:
            assert [client.get(path).status_code for path in (QUESTION, "/v1/datasets")] == [status, 401]


@pytest.mark.parametrize("settings", [{"demo": False}, {"api_key": "secret"}])
def test_the_demo_is_closed_without_its_flag_or_with_a_key_in_the_settings(home, settings):
    with serving(home, **settings) as client:
        assert client.get(QUESTION).status_code == 401


def test_a_file_imported_into_the_demo_closes_it(home):
    with serving(home) as client:
        Dataset(client, "demo").rate("me", "toy-story", 5)
        assert client.get(QUESTION).status_code == 200
        own = {"content": "user,item,rating\nann,x,5\n", "headers": bearer(kept_key(home))}
        client.post(f"{D}/imports?kind=ratings&wait=true", **own).raise_for_status()
        assert client.get(f"{D}/users/ann/history").status_code == 401


def test_a_deleted_demo_is_not_made_again_without_a_key_and_its_successor_is_closed(home):
    with serving(home) as client:
        admin = bearer(kept_key(home))
        client.delete(D, headers=admin).raise_for_status()
        Dataset(client, "demo").refusal(401, "PUT", "/users/me/ratings/x", {"rating": 5})
        client.post(f"{D}/demo?wait=true", headers=admin).raise_for_status()
        assert client.get(QUESTION).status_code == 401


def test_a_write_whose_body_comes_after_the_demo_has_gone_is_refused(home):
    with serving(home) as client, socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
        admin, body = bearer(kept_key(home)), b'{"rating": 5}'
        head = f"PUT {D}/users/me/ratings/x HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert slow.recv(1000).startswith(b"HTTP/1.1 100")
        client.delete(D, headers=admin).raise_for_status()
        slow.sendall(body)
        assert slow.recv(1000).startswith(b"HTTP/1.1 401")
        assert client.get(D, headers=admin).status_code == 404


def test_ones_own_dataset_named_demo_stays_closed_and_the_start_says_so(likewise, tmp_path):
    (file := tmp_path / "ratings.csv").write_text("user,item,rating\nann,x,5\n")
    likewise.run("import", "demo", "--ratings", file)
    client = likewise.serve("--demo", open="false", auto_train="false")
    assert client.get(f"{D}/users/ann/history").status_code == 401
    assert "may hold your own data, so it needs a key. For a fresh demo" in likewise.log.read_text()
