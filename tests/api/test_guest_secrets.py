"""What the browser's client needs of the server."""

import gzip

from tests.support.servers import bearer, running


def test_a_secret_keeps_a_guests_id_and_merges_them_at_login(data):
    data.events({"user": "other", "item": "kettle", "type": "view"})
    guest = data.call("POST", "/tokens", {})
    again = data.call("POST", "/tokens", {"guest_secret": guest["guest_secret"]})
    assert (again["user"], again["guest_secret"]) == (guest["user"], guest["guest_secret"])
    data.events({"user": guest["user"], "item": "teapot", "type": "view"})

    # An id is no secret, so claiming one takes nothing from its owner.
    for claimed in (guest["user"], "other"):
        assert data.call("POST", "/tokens", {"guest_secret": claimed})["user"] != claimed
        data.call("POST", "/tokens", {"user": "member", "guest_secret": claimed})
    assert len(data.history(guest["user"])) == len(data.history("other")) == 1

    member = data.call("POST", "/tokens", {"user": "member", "guest_secret": guest["guest_secret"]})
    assert "guest_secret" not in member
    assert [item for item, *_ in data.history("member")] == ["teapot"]


def test_a_read_key_cannot_merge(data):
    data.events({"user": "other", "item": "kettle", "type": "view"})
    reader = bearer(data.client.post("/v1/keys", json={"scope": "read", "datasets": [data.name]}).json()["key"])
    for body, status in [({"guest_secret": "s"}, 201), ({"guest_secret": "s", "user": "member"}, 403)]:
        assert data.client.post(f"{data.base}/tokens", json=body, headers=reader).status_code == status


def test_any_site_gets_the_script_with_no_key_in_under_10_kb(tmp_path):
    with running(home=tmp_path, api_key="a-key-that-the-page-does-not-have") as client:
        reply = client.get("/likewise.js", headers={"Origin": "https://shop.example", "Sec-Fetch-Site": "cross-site"})
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "*")
        assert reply.headers["content-type"].startswith("text/javascript")
        assert max(reply.num_bytes_downloaded, len(gzip.compress(reply.content))) < 10_000
        assert client.get("/likewise.js", headers={"If-None-Match": reply.headers["etag"]}).status_code == 304
