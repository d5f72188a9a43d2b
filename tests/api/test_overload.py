import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import pytest

from app.api import overload
from app.service.data import records
from tests.support.client import Dataset
from tests.support.servers import eventually, running


@pytest.fixture
def stalled(monkeypatch):
    """Browsing takes until this is set."""
    browse, released = records.browse, threading.Event()
    monkeypatch.setattr(records, "browse", lambda *arguments: released.wait() and browse(*arguments))
    yield released
    released.set()


def test_reads_past_the_queue_are_shed_and_the_server_recovers(tmp_path, stalled):
    with (
        running(home=tmp_path, auto_train=False, max_queued_requests=2, max_queue_seconds=600) as client,
        ThreadPoolExecutor(30) as pool,
    ):
        (data := Dataset(client, "d")).rate("a", "x", 5)
        replies = as_completed([pool.submit(data.send, "GET", "/items") for _ in range(overload.THREADS + 2 + 5)])
        shed = [next(replies).result() for _ in range(5)]
        assert {(reply.status_code, reply.headers["retry-after"]) for reply in shed} == {(503, "1")}
        assert [client.get(path).status_code for path in ("/health/ready", "/metrics")] == [200, 200]
        stalled.set()
        assert {reply.result().status_code for reply in replies} == {200}
        assert data.ids("/items") == ["x"]


def test_a_read_that_has_waited_too_long_is_not_started(tmp_path):
    with running(home=tmp_path, auto_train=False, max_queue_seconds=1e-9) as client:
        (data := Dataset(client, "d")).rate("a", "x", 5)
        assert [data.send("GET", path).status_code for path in ("/items", "/users/a/recommendations")] == [503, 503]


@pytest.mark.sqlite
def test_writes_that_pile_up_behind_a_lock_are_shed_while_reads_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(overload, "BODY_BUDGET_BYTES", 3 * overload.LEAST_BODY_BYTES)
    with running(home=tmp_path, auto_train=False) as client, ThreadPoolExecutor(5) as pool:
        (data := Dataset(client, "d")).rate("a", "x", 5)
        other = sqlite3.connect(tmp_path / "likewise.db")
        other.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(data.send, "PUT", f"/users/u{k}/ratings/x", {"rating": 4}) for k in range(5)]
        replies = as_completed(writes)
        assert [next(replies).result().status_code for _ in range(2)] == [503, 503]
        assert data.top("b") == ["x"]
        other.close()
        assert [reply.result().status_code for reply in replies] == [200] * 3
        assert data.get()["counts"]["ratings"] == 4


def test_a_model_that_would_not_fit_is_refused_with_the_estimate_and_the_rest_are_trained(tmp_path):
    with running(home=tmp_path, auto_train=False, training_memory="350MB") as client:
        data = Dataset(client, "d")
        data.load("ratings", "\n".join(["user,item,rating", *(f"u{k % 50},i{k},4" for k in range(3000))]))
        detail = data.refusal(409, "PUT", "/models/wide", {"algorithm": "ease", "params": {"k": None}})
        assert "about 0.70 GB" in detail
        assert "0.35 GB" in detail
        result = data.call("POST", "/train", wait=True)["result"]
        assert "GB" in result["skipped"]["auto"]
        assert "item-knn" in result["trained"]


def test_one_keys_slow_bodies_leave_room_for_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(overload, "BODY_BUDGET_BYTES", 2 * overload.LEAST_BODY_BYTES)
    with running(home=tmp_path, auto_train=False, api_key="secret") as client, ExitStack() as stack:
        client.headers["Authorization"] = "Bearer secret"
        (data := Dataset(client, "d")).rate("a", "x", 5)
        slow = f"Bearer {client.post('/v1/keys', json={}).json()['key']}"
        head = (
            f"POST {data.base}/recommendations HTTP/1.1\r\nHost: x\r\nAuthorization: {slow}\r\nContent-Length: 999999"
        )

        def is_shed():
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port)))
            connection.sendall(f"{head}\r\n\r\n{{".encode())
            return client.post(f"{data.base}/recommendations", headers={"Authorization": slow}).status_code == 503

        eventually(is_shed)
        assert data.rate("b", "x", 4)["rating"] == 4
