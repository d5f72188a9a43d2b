"""These tests need a running server, at LIKEWISE_URL. `bash .ci/python-client` starts one and runs them."""

import os
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from likewise_client import Likewise


@pytest.fixture
def url():
    return os.environ["LIKEWISE_URL"]


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def shop(url, name):
    with Likewise(url, name) as client:
        yield client


class Relay(BaseHTTPRequestHandler):
    """Takes the next of the server's `faults`: "drop" loses the real reply, and a status is answered in its place."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(time.monotonic())
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            reply = httpx.Response(fault, headers={"Retry-After": "1"}, html="<h1>Busy</h1>")
        else:
            reply = self.server.upstream.request(self.command, self.path, content=body, headers=dict(self.headers))
        if fault != "drop":
            self.send_response(reply.status_code)
            for header in ("Content-Type", "Retry-After"):
                self.send_header(header, reply.headers.get(header, ""))
            self.end_headers()
            self.wfile.write(reply.content)

    do_GET = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def proxy(url):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server, httpx.Client(base_url=url) as server.upstream:
        server.faults, server.calls, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
