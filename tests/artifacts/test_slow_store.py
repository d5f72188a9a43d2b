import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.servers import unless_missing


class Trickle(BaseHTTPRequestHandler):
    """Sends an object of 33 bytes, one each second."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "33")
        self.end_headers()
        for _ in range(33):
            time.sleep(1)
            self.wfile.write(b"x")


@pytest.mark.slow
def test_a_download_may_take_over_half_a_minute(monkeypatch):
    from importlib.util import find_spec

    unless_missing(find_spec("obstore"), "the postgres extra")
    from app.artifacts.model_store import _opened

    with ThreadingHTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "likewise",
            "AWS_SECRET_ACCESS_KEY": "only-for-this-test",
        }.items():
            monkeypatch.setenv(name, value)
        try:
            assert b"".join(_opened("s3://bucket").get("model").stream()) == b"x" * 33
        finally:
            server.shutdown()
