from pathlib import Path

import pytest
import yaml

from tests.support.servers import running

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
        ({"Origin": FRONTEND}, "LIKEWISE_CORS_ORIGINS"),
        ({"Origin": "null"}, "LIKEWISE_CORS_ORIGINS"),
    ],
)
def test_with_no_key_only_plain_local_calls_pass(server, headers, cause):
    reply = server.get("/v1/datasets", headers=headers)
    assert (reply.status_code, cause in reply.json()["detail"]) == (403, True)
    assert server.get("/health/live", headers=headers).status_code == 200


def test_loopback_names_and_the_servers_own_pages_pass(server):
    for host in ("localhost:9", "[::1]:9", "127.0.0.1"):
        assert server.get("/v1/datasets", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_a_frontend_works_once_its_origin_is_listed(server, tmp_path):
    refusal = server.options("/v1/datasets/d", headers=PREFLIGHT)
    assert (refusal.status_code, "LIKEWISE_CORS_ORIGINS" in refusal.json()["detail"]) == (403, True)
    with running(home=tmp_path, cors_origins=f"{FRONTEND}/, *") as client:
        for reply in (
            client.options("/v1/datasets/d", headers=PREFLIGHT),
            client.put("/v1/datasets/d", headers={"Origin": FRONTEND}),
        ):
            assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, FRONTEND)
        assert client.get("/v1/datasets", headers={"Origin": "https://example.com"}).status_code == 403


def test_a_bridge_address_is_refused_unless_trusted_as_compose_does(tmp_path):
    service = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]["likewise"]
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    trusted = service["environment"]["LIKEWISE_TRUSTED_NETWORKS"]
    for peer, networks, status in [("172.18.0.1", "", 403), ("172.18.0.1", trusted, 200), ("192.0.2.1", trusted, 403)]:
        with running(peer, home=tmp_path, trusted_networks=networks) as client:
            assert client.get("/v1/datasets").status_code == status
            assert client.get("/v1/datasets", headers={"Host": "example.com"}).status_code == 403


def test_with_a_key_every_route_but_health_needs_it(tmp_path):
    with running("192.0.2.1", home=tmp_path, api_key="secret") as client:
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method in operations:
                for headers in ({}, {"Authorization": "Bearer wrong"}):
                    status = client.request(method, path, headers=headers).status_code
                    assert status == (200 if path.startswith("/health/") else 401)
        assert client.get("/%761/datasets").status_code == 401
        assert client.get("/v1/datasets", headers={"Authorization": "Bearer secret", "Host": "example.com"}).is_success
