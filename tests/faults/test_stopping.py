import socket
from contextlib import ExitStack

import psutil
import pytest

from tests.faults.helpers import ratings_file
from tests.support.client import Dataset
from tests.support.servers import eventually, has_ended


def begun(port, request, body):
    """A request whose handler is waiting for the body."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=90)
    head = f"{request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    connection.sendall(head.encode())
    assert connection.recv(1024).startswith(b"HTTP/1.1 100")
    return connection


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_finishes_the_requests_in_flight(likewise, server, workers):
    port = likewise.serve("--workers", workers, auto_train="false").base_url.port
    [process] = likewise.servers
    requests = {f"PUT /v1/datasets/late/users/a/ratings/x{k}": '{"rating": 4}' for k in range(6)}
    requests["POST /v1/datasets/late/imports?kind=ratings&wait=true"] = ratings_file(1000)
    with ExitStack() as stack:
        waiting = {stack.enter_context(begun(port, request, body)): body for request, body in requests.items()}
        children = psutil.Process(process.pid).children()
        process.terminate()
        eventually(lambda: "Waiting for connections to close" in likewise.log.read_text())
        for connection, body in waiting.items():
            connection.sendall(body.encode())
            assert connection.recv(1024).startswith(b"HTTP/1.1 200")
    process.wait()
    eventually(lambda: all(map(has_ended, children)))
    assert list(likewise.home.glob("run/process-*")) == []
    assert Dataset(server.start(until="live").client, "late").get()["counts"]["ratings"] == 1006


def test_workers_stop_when_their_supervisor_is_killed(likewise):
    likewise.serve("--workers", "2")
    children = psutil.Process(likewise.servers[0].pid).children()
    likewise.stop(kill=True)
    try:
        assert len(children) >= 2
        eventually(lambda: all(map(has_ended, children)))
    finally:
        for child in children:
            if not has_ended(child):
                child.kill()
