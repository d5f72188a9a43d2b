"""Which connections are taken for a proxy's. Other users' processes are played by a folder in place of /proc."""

import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from app.api import local_proxies
from app.api.local_proxies import LocalProxies

CLIENT, SERVER, INODE, ROOT, WEB = 40_000, 8000, 77, 0, 33


def sign(proxies=None, client_port=CLIENT, server_port=SERVER):
    return asyncio.run((proxies or LocalProxies()).sign_of(("127.0.0.1", client_port), server_port))


class Machine:
    def __init__(self, folder):
        self.folder, self.hidden = folder, set()
        (folder / "net").mkdir()

    def sockets(self, *rows):
        """Each is its own port, the other port, a state, a user and an inode."""
        line = "   0: 0100007F:{:04X} 0100007F:{:04X} {} 00000000:00000000 00:00000000 00000000 {:5} {:8} {} 1\n"
        (self.folder / "net/tcp").write_text("".join(line.format(*row[:4], 0, row[4]) for row in rows))

    def connected_by(self, user):
        self.sockets((SERVER, 0, "0A", 1, 5), (SERVER, CLIENT, "01", 1, 6), (CLIENT, SERVER, "01", user, INODE))

    def process(self, number, name, user, parent=1, state="S", holds=False, hidden=True, in_container=False):
        (own := self.folder / str(number)).joinpath("fd").mkdir(parents=True)
        (own / "comm").write_text(f"{name}\n")
        (own / "status").write_text(f"State:\t{state} (x)\nPPid:\t{parent}\nUid:\t{user}\t{user}\n")
        (own / "fd/3").symlink_to(f"socket:[{INODE if holds else 1}]")
        if in_container:
            (own / "net").mkdir()
            (own / "net/tcp").touch()
        else:
            (own / "net").symlink_to(self.folder / "net")
        if hidden:
            self.hidden.add(own / "fd/3")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made, readlink = Machine(tmp_path), os.readlink

    def unless_hidden(file, **options):
        if file in made.hidden:
            raise PermissionError
        return readlink(file, **options)

    monkeypatch.setattr(local_proxies, "PROC", tmp_path)
    monkeypatch.setattr(os, "readlink", unless_hidden)
    return made


def test_without_proc_no_proxy_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(local_proxies, "PROC", tmp_path / "none")
    assert sign() is None


def test_a_master_that_runs_as_root_does_not_lock_root_out(machine):
    machine.process(10, "nginx", ROOT)
    machine.process(11, "nginx", WEB, parent=10)
    machine.connected_by(ROOT)
    assert sign() is None
    machine.connected_by(WEB)
    assert "user who runs the proxy nginx" in sign()


@pytest.mark.parametrize("how", [{"state": "Z"}, {"in_container": True}])
def test_a_proxy_that_has_ended_or_is_in_another_container_locks_nobody_out(machine, how):
    machine.process(10, "traefik", ROOT, **how)
    machine.connected_by(ROOT)
    assert sign() is None


def test_a_call_passes_if_another_program_of_the_proxys_user_is_seen_to_make_it(machine):
    machine.process(10, "caddy", 1000)
    machine.connected_by(1000)
    assert "caddy" in sign()
    machine.process(11, "curl", 1000, holds=True, hidden=False)
    assert sign() is None


def test_a_client_with_no_socket_here_passes_unless_it_has_hung_up(machine):
    machine.process(10, "nginx", WEB)
    assert sign() is None
    machine.sockets((SERVER, 0, "0A", 1, 5), (SERVER, CLIENT, "01", 1, 6))
    assert sign() is None
    for rest in ([], [(SERVER, CLIENT, "08", 1, 6), (CLIENT, SERVER, "05", 0, 0)]):
        machine.sockets((SERVER, 0, "0A", 1, 5), *rest)
        assert "hung up" in sign()


def test_a_worker_that_has_just_started_is_found(machine):
    machine.process(10, "nginx", WEB, hidden=False)
    machine.connected_by(WEB)
    assert sign(proxies := LocalProxies()) is None
    machine.process(11, "nginx", WEB, holds=True, hidden=False)
    assert "here nginx" in sign(proxies)


def test_with_no_proxy_running_many_connections_share_one_search(monkeypatch):
    searches, proxies = [], LocalProxies()
    monkeypatch.setattr(local_proxies, "QUIET_SECONDS", 600)
    monkeypatch.setattr(local_proxies, "_running_proxies", lambda: searches.append(1) or [])
    assert ({sign(proxies, port) for port in range(20)}, len(searches)) == ({None}, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this /proc")
def test_a_real_proxys_connection_is_told_from_another_of_the_same_user(tmp_path):
    (program := tmp_path / "socat").symlink_to(Path(sys.executable).resolve())
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        address = server.getsockname()
        code = f"import socket, sys; connection = socket.create_connection({address}); sys.stdin.read()"
        with subprocess.Popen([program, "-Sc", code], stdin=subprocess.PIPE):
            accepted, (_, port) = server.accept()
            with accepted, socket.create_connection(address) as own:
                assert "here socat" in sign(None, port, address[1])
                assert sign(None, own.getsockname()[1], address[1]) is None
