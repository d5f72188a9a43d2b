"""Real servers on loopback: in a thread of the test's process, or as the `likewise` command.

They are open, so that a test needs no key, unless it gives them one or sets `open` itself.
"""

import multiprocessing
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from multiprocessing.context import ForkServerProcess
from pathlib import Path

import httpx
import psutil
import pytest
import uvicorn

from app.api.application import create_app
from app.cli.main import main
from app.settings import Settings

COMMAND = str(Path(sys.executable).with_name("likewise"))


def database_for(home):
    """The default, unless `--postgres` has replaced this function."""


def unless_missing(thing, what):
    if not thing:
        assert not os.environ.get("CI"), f"{what} is needed in CI"
        pytest.skip(f"{what} is not installed")
    return thing


def eventually(condition, seconds=90, pause=0.05):
    """Returns the first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def client_for(port, **options):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False, **options)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def kept_key(home):
    """The admin key that a server made."""
    return (home / "api-key").read_text().strip()


def is_ready(client, probe="ready"):
    with suppress(httpx.TransportError):
        return client.get(f"/health/{probe}").status_code == 200
    return False


@contextmanager
def running(peer=None, extend=None, **settings):
    """With `peer`, every request seems to come from that address. `extend` is given the app before it starts."""
    settings.setdefault("database_url", database_for(settings["home"]))
    settings.setdefault("open", "api_key" not in settings)
    app, port = create_app(Settings(**settings)), free_port()
    if extend:
        extend(app)

    async def seen_from_peer(scope, receive, send):
        await app({**scope, "client": (peer, 1234)} if peer else scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(seen_from_peer, port=port, log_config=None, timeout_keep_alive=300))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        with client_for(port) as client:
            eventually(lambda: is_ready(client))
            yield client
    finally:
        server.should_exit = True
        thread.join()


def _command(arguments, environment, log):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["likewise", *arguments]
    main()


class Fork(ForkServerProcess):
    """The command, forked from a process that has done the imports, which take seconds. It is used like a `Popen`."""

    def __init__(self, arguments, environment, log):
        formats = ["app.formats.interactions.reader", "app.formats.records.reader", "app.formats.writing.writers"]
        multiprocessing.set_forkserver_preload([__name__, *formats])
        super().__init__(target=_command, args=(list(map(str, arguments)), environment, log))
        self.start()

    def poll(self):
        return self.exitcode

    def wait(self):
        self.join()
        return self.exitcode


class Commands:
    """Runs `likewise` in processes of its own, on one home."""

    def __init__(self, home):
        self.home, self.servers = home, []
        self.log = home.with_name("server.log")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _environment(self, variables):
        variables = {"home": str(self.home), "database_url": database_for(self.home) or ""} | variables
        return os.environ | {f"LIKEWISE_{name.upper()}": value for name, value in variables.items()}

    def run(self, *arguments, status=0, **variables):
        (log := self.home.with_name("command.log")).write_text("")
        ended_with, output = Fork(arguments, self._environment(variables), log).wait(), log.read_text()
        assert ended_with == status, output
        assert "Traceback" not in output
        return output

    def started(self, *arguments, **variables):
        """The installed command itself, in a new interpreter."""
        with self.log.open("a") as log:
            command = [COMMAND, *map(str, arguments)]
            return subprocess.Popen(command, env=self._environment(variables), stdout=log, stderr=log)

    def serve(self, *arguments, forked=True, **variables):
        """The client opens a new connection for each request, so that requests spread over the workers."""
        arguments = ["serve", "--port", port := free_port(), *arguments]
        variables.setdefault("open", str("api_key" not in variables))
        if forked and "--workers" not in arguments:
            server = Fork(arguments, self._environment(variables), self.log)
        else:
            server = self.started(*arguments, **variables)
        self.servers.append(server)
        client = client_for(port, limits=httpx.Limits(max_keepalive_connections=0))
        eventually(lambda: is_ready(client) or server.poll() is not None)
        assert server.poll() is None, self.log.read_text()
        return client

    def stop(self, kill=False):
        while self.servers:
            _end(self.servers.pop(), kill)


def _end(process, kill):
    process.kill() if kill else process.terminate()
    process.wait()


class Server:
    """`likewise serve` on a port that it keeps over restarts."""

    def __init__(self, home, log):
        self.home, self.log, self.process, self.port = home, log, None, free_port()
        self.client = client_for(self.port, limits=httpx.Limits(max_keepalive_connections=0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()

    def launch(self, **variables):
        variables.setdefault("LIKEWISE_OPEN", str("LIKEWISE_API_KEY" not in variables))
        environment = os.environ | {"LIKEWISE_HOME": str(self.home), "LIKEWISE_AUTO_TRAIN": "false"} | variables
        self.process = Fork(["serve", "--port", self.port], environment, self.log)

    def start(self, until="ready", **variables):
        self.launch(**variables)
        eventually(lambda: is_ready(self.client, until) or not self.process.is_alive(), pause=0.02)
        assert self.process.is_alive(), self.log.read_text()
        return self

    def children(self):
        return psutil.Process(self.process.pid).children()

    def stop(self, kill=False):
        if self.process:
            _end(self.process, kill)
            self.process = None


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True
