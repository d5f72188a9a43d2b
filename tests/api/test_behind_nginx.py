"""A real nginx with a bare `proxy_pass`, whose requests look just like those of a local curl."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.servers import bearer, client_for, eventually, free_port, is_ready, kept_key, unless_missing

pytestmark = pytest.mark.slow
CONFIGURATION = """
user {user} {group};
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass http://127.0.0.1:{upstream}; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def nginx():
    """Older versions speak HTTP/1.0 to the server, which gives them away."""

    def is_recent(program):
        version = subprocess.run([program, "-v"], capture_output=True, text=True, check=True).stderr
        return tuple(map(int, re.findall(r"\d+", version)[:3])) >= (1, 29, 7)

    programs = filter(None, (shutil.which("nginx", path=folder) for folder in os.get_exec_path()))
    return unless_missing(next(filter(is_recent, programs), None), "nginx 1.29.7 or later")


@contextmanager
def proxy_to(server, nginx, folder):
    port, owner = free_port(), {"user": folder.owner(), "group": folder.group()}
    (file := folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, upstream=server.base_url.port, **owner))
    command = [nginx, "-p", folder, "-c", file, "-e", "stderr"]
    with subprocess.Popen(command) as process, client_for(port, headers={"Host": "shop.example"}) as client:
        try:
            eventually(lambda: is_ready(client) or process.poll() is not None)
            assert process.poll() is None
            yield client
        finally:
            process.terminate()


@pytest.mark.parametrize("flags", [["--demo"], ["--demo", "--open"]], ids=" ".join)
def test_with_no_key_nothing_is_asked_exported_deleted_or_minted(likewise, nginx, tmp_path, flags):
    server = likewise.serve(*flags, open="false", auto_train="false")
    admin = bearer(kept_key(likewise.home))
    with proxy_to(server, nginx, tmp_path) as outside:
        question = "/v1/datasets/demo/items/star-wars/neighbors"
        assert "through a proxy, here nginx" in outside.get(question).json()["detail"]
        assert server.get(question).status_code == 200
        outside.put("/v1/datasets/shop/users/ann/ratings/x", json={"rating": 5}, headers=admin).raise_for_status()
        calls = [
            ("GET", "/v1/datasets/shop/users/ann/history", None),
            *(("GET", f"/v1/datasets/{name}/exports/ratings", None) for name in ("shop", "demo")),
            ("GET", "/metrics", None),
            ("POST", "/v1/keys", {"scope": "admin"}),
            *(("DELETE", f"/v1/datasets/{name}", None) for name in ("shop", "demo")),
        ]
        for method, path, body in calls:
            assert outside.request(method, path, json=body).status_code == 401, path
            assert outside.request(method, path, json=body, headers=admin).is_success, path
