"""The admin key that a server makes, and how its operator reads and replaces it."""

import os
import pty
import re
import stat
import subprocess
import sys

import pytest

from tests.support.servers import COMMAND, bearer, client_for, eventually, free_port, is_ready, kept_key, running


def status(client, key=None):
    return client.get("/v1/datasets", headers=bearer(key) if key else {}).status_code


def test_the_first_start_makes_a_key_and_no_start_logs_it(likewise):
    for _ in range(2):
        likewise.log.write_text("")
        client = likewise.serve(open="false")
        key, log = likewise.run("keys", "show").strip(), likewise.log.read_text()
        assert [status(client), status(client, key)] == [401, 200]
        assert key not in log and "Authorization: Bearer $KEY" in log
        assert f"likewise keys show --home {likewise.home}" in log
        likewise.stop()
    assert stat.S_IMODE((likewise.home / "api-key").stat().st_mode) == 0o600


def test_a_terminal_is_shown_the_link_with_a_key_that_was_there_before(tmp_path):
    (tmp_path / "api-key").write_text("kept+from/before\n")
    (reading, writing), port = pty.openpty(), free_port()
    command = [COMMAND, "serve", "--port", str(port), "--home", tmp_path]
    with (
        subprocess.Popen(command, stderr=writing) as server,
        client_for(port) as client,
        os.fdopen(reading) as terminal,
    ):
        try:
            os.close(writing)
            link = next(line for line in terminal if "Dashboard" in line).split()[-1]
            assert link == f"http://127.0.0.1:{port}/#key=kept%2Bfrom%2Fbefore"
            eventually(lambda: is_ready(client))
            assert status(client, "kept+from/before") == 200
        finally:
            server.terminate()
            server.wait()


@pytest.mark.slow
def test_uvicorns_workers_make_one_key_between_them(tmp_path):
    home, log, port = tmp_path / "home", tmp_path / "log", free_port()
    command = [sys.executable, "-m", "uvicorn", "app.main:app", "--port", str(port), "--workers", "3"]
    environment = os.environ | {"LIKEWISE_HOME": str(home)}
    with log.open("w") as file, subprocess.Popen(command, env=environment, stdout=file, stderr=file) as server:
        try:
            eventually(lambda: log.read_text().count("Ready, at version") == 3)
            with client_for(port, headers={"Connection": "close"}) as client:
                assert {(status(client), status(client, kept_key(home))) for _ in range(30)} == {(401, 200)}
        finally:
            server.terminate()
    assert (log.read_text().count("Made an admin key"), kept_key(home) in log.read_text()) == (1, False)


def test_rotating_ends_the_old_key_and_its_tokens_on_a_running_server(likewise):
    client = likewise.serve(open="false")
    old, data = kept_key(likewise.home), "/v1/datasets/d"
    client.put(data, headers=bearer(old))
    token = bearer(client.post(f"{data}/tokens", json={}, headers=bearer(old)).json()["token"])
    assert client.post(f"{data}/recommendations", json={}, headers=token).status_code == 200
    new = re.search(r"lw_\S+", likewise.run("keys", "rotate")).group()
    assert [status(client, old), status(client, new)] == [401, 200]
    assert client.post(f"{data}/recommendations", json={}, headers=token).status_code == 401
    assert "change that" in likewise.run("keys", "rotate", status=1, api_key="secret")
    assert kept_key(likewise.home) == new


@pytest.mark.sqlite
def test_a_mistyped_home_gets_no_key(likewise):
    for command in ("show", "rotate"):
        assert "--home" in likewise.run("keys", command, status=1)
    assert not likewise.home.exists()


def test_a_key_in_the_settings_takes_the_place_of_the_file_and_is_never_logged(likewise):
    likewise.serve(api_key="hunter2")
    likewise.stop()
    file = likewise.home / "api-key"
    assert not file.exists()
    file.write_text("from-the-file\n")
    client = likewise.serve(api_key="hunter2\n")
    assert [status(client, key) for key in (None, "from-the-file", "hunter2")] == [401, 401, 200]
    assert "hunter2" not in likewise.log.read_text()


def test_an_installation_with_stored_keys_gets_no_other_and_stays_closed_without_them(likewise):
    key = re.search(r"lw_\S+", likewise.run("keys", "create", "--scope", "admin")).group()
    client = likewise.serve(open="false")
    assert not (likewise.home / "api-key").exists()
    assert "Calls need one of the stored keys" in likewise.log.read_text()
    [stored] = client.get("/v1/keys", headers=bearer(key)).json()["results"]
    assert client.delete(f"/v1/keys/{stored['id']}", headers=bearer(key)).status_code == 204
    assert [status(client), status(client, key)] == [401, 401]
    likewise.run("keys", "rotate")
    assert status(client, kept_key(likewise.home)) == 200


def test_servers_with_different_homes_share_a_key_file(tmp_path):
    settings = {"api_key_file": tmp_path / "api-key", "open": False}
    with running(home=tmp_path / "a", **settings) as first, running(home=tmp_path / "b", **settings) as second:
        assert [status(client, kept_key(tmp_path)) for client in (first, second)] == [200, 200]


def test_the_flag_opens_the_server_and_says_so(likewise):
    client = likewise.serve("--open", open="false")
    assert [status(client, key) for key in (None, kept_key(likewise.home), "wrong")] == [200, 200, 401]
    assert "may call everything with no key" in likewise.log.read_text()
