import re
from pathlib import Path

import pytest
import yaml

from tests.support.servers import bearer, kept_key, running

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
FRONTEND = "http://localhost:5173"
PREFLIGHT = {
    "Origin": FRONTEND,
    "Access-Control-Request-Method": "PUT",
    "Access-Control-Request-Headers": "authorization",
}


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Host": "example.com"}, "Host"),
        ({"Host": "localhost.example.com"}, "Host"),
        ({"X-Forwarded-For": "127.0.0.1"}, "proxy"),
        ({"Forwarded": "for=192.0.2.1"}, "proxy"),
        *(({name: "1"}, "proxy") for name in ("Via", "X-Real-IP", "X-Forwarded-Port", "CF-Connecting-IP")),
        ({"Origin": FRONTEND}, "LIKEWISE_CORS_ORIGINS"),
        ({"Origin": "null"}, "LIKEWISE_CORS_ORIGINS"),
    ],
)
def test_an_open_server_lets_only_plain_local_calls_in_with_no_key(server, headers, cause):
    reply = server.get("/v1/datasets", headers=headers)
    assert (reply.status_code, cause in reply.json()["detail"]) == (401, True)
    assert server.get("/health/live", headers=headers).status_code == 200


def test_loopback_names_and_the_servers_own_pages_pass(server):
    for host in ("localhost:9", "[::1]:9", "127.0.0.1"):
        assert server.get("/v1/datasets", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_a_frontend_works_once_its_origin_is_listed(server, tmp_path):
    refusal = server.options("/v1/datasets/d", headers=PREFLIGHT)
    assert (refusal.status_code, "LIKEWISE_CORS_ORIGINS" in refusal.json()["detail"]) == (403, True)
    with running(home=tmp_path, cors_origins=f"{FRONTEND}/") as client:
        for reply in (
            client.options("/v1/datasets/d", headers=PREFLIGHT),
            client.put("/v1/datasets/d", headers={"Origin": FRONTEND}),
        ):
            assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, FRONTEND)
    with running(home=tmp_path, cors_origins="*") as client:
        # `*` is only for calls that bring a key or a token.
        anywhere = {"Origin": "https://example.com"}
        assert client.get("/v1/datasets", headers=anywhere).status_code == 401
        reply = client.get("/v1/datasets", headers=anywhere | bearer(kept_key(tmp_path)))
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "*")


def test_a_bridge_address_is_refused_unless_trusted_as_compose_does(tmp_path):
    service = COMPOSE["services"]["likewise"]
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    trusted = service["environment"]["LIKEWISE_TRUSTED_NETWORKS"]
    for peer, networks, status in [("172.18.0.1", "", 401), ("172.18.0.1", trusted, 200), ("192.0.2.1", trusted, 401)]:
        with running(peer, home=tmp_path, trusted_networks=networks) as client:
            assert client.get("/v1/datasets").status_code == status
            assert client.get("/v1/datasets", headers={"Host": "example.com"}).status_code == 401


def test_compose_opens_no_server_and_its_replicas_share_one_key():
    for service in COMPOSE["services"].values():
        assert "LIKEWISE_OPEN" not in service["environment"] and "--open" not in service.get("command", ())
    first, second = (COMPOSE["services"][name] for name in ("replica-1", "replica-2"))
    assert first["environment"] == second["environment"]
    folder = str(Path(first["environment"]["LIKEWISE_API_KEY_FILE"]).parent)
    assert "keys" in COMPOSE["volumes"] and all(f"keys:{folder}" in each["volumes"] for each in (first, second))
    assert folder in re.search(r"install -d -o likewise .*", (ROOT / "Dockerfile").read_text()).group().split()


def test_with_a_key_every_route_but_health_needs_it(tmp_path):
    with running("192.0.2.1", home=tmp_path, api_key="secret") as client:
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method in operations:
                for headers in ({}, {"Authorization": "Bearer wrong"}):
                    status = client.request(method, path, headers=headers).status_code
                    assert status == (200 if path.startswith("/health/") else 401)
        assert client.get("/%761/datasets").status_code == 401
        assert client.get("/v1/datasets", headers={"Authorization": "Bearer secret", "Host": "example.com"}).is_success
