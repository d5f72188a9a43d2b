import socket
import threading
from contextlib import suppress

import pytest
import uvicorn
from fastapi import FastAPI, Request

from app.api.protocol import MAX_HEAD_BYTES, LimitedProtocol
from tests.support.servers import client_for, eventually, free_port


@pytest.fixture(scope="module")
def port():
    app, port = FastAPI(), free_port()

    @app.post("/")
    async def size(request: Request) -> int:
        return len(await request.body())

    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, http=LimitedProtocol))
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    eventually(lambda: server.started)
    yield port
    server.should_exit = True
    thread.join()


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /?", b"a"),
        (b"GET / HTTP/1.1\r\nName: ", b"a"),
        (b"GET / HTTP/1.1\r\n", b"a:b\r\n"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", b"a:b\r\n"),
    ],
)
def test_a_head_with_no_end_is_cut_off(port, start, piece):
    sent = 0
    with socket.create_connection(("127.0.0.1", port)) as connection, suppress(ConnectionError):
        connection.sendall(start)
        while sent < 64 * 1024**2:
            connection.sendall(piece * 20_000)
            sent += len(piece) * 20_000
    assert sent < 64 * 1024**2


def test_long_bodies_and_many_requests_on_one_connection_are_served(port):
    with client_for(port) as client:
        assert client.post("/", content=b"a" * 8 * MAX_HEAD_BYTES).json() == 8 * MAX_HEAD_BYTES
        assert [client.post("/", params={"a": "b" * 60_000}).json() for _ in range(10)] == [0] * 10
