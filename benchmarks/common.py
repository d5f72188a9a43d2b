"""What the benchmarks share: a server of their own on loopback, and the measures of a list."""

import csv
import io
import math
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import psutil

LIKEWISE = str(Path(sys.executable).with_name("likewise"))


class Dataset:
    def __init__(self, client: httpx.Client, name: str) -> None:
        self.client, self.path = client, f"/v1/datasets/{name}"

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        content = {"content": body} if isinstance(body, bytes) else {"json": body}
        reply = self.client.request(method, self.path + path, params=query, **content)
        if not reply.is_success:
            raise RuntimeError(reply.text)
        return reply.json() if reply.content else None

    def load(self, kind: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        text = io.StringIO()
        csv.writer(text).writerows([header, *rows])
        self.call("POST", "/imports", text.getvalue().encode(), kind=kind, wait=True)

    def define(self, name: str, algorithm: str, **params: Any) -> None:
        self.call("PUT", f"/models/{name}", {"algorithm": algorithm, "params": params}, wait=True)

    def top(self, **request: Any) -> list[str]:
        return [result["id"] for result in self.call("POST", "/recommendations", request)["results"]]


class Row(NamedTuple):
    what: str
    ours: str
    against: str
    ratio: str
    aim: str


def print_table(rows: Iterable[Row]) -> None:
    """Each row as soon as it is known."""
    print("| what | Likewise | against | ratio | aim |\n| --- | --- | --- | --- | --- |")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def compile_kernels() -> None:
    """So that no figure includes the compiler's time."""
    subprocess.run([LIKEWISE, "compile"], stdout=subprocess.DEVNULL, check=True)


def megabytes(home: Path, kind: str) -> float:
    """Of the files of this kind: `model` or `snapshot`."""
    return sum(file.stat().st_size for file in home.glob(f"models/*/{kind}-*/**/*.*")) / 1e6


def command(home: Path, *arguments: str | Path) -> tuple[float, float]:
    """Runs `likewise`, and returns its seconds and the peak of its processes' memory in MB."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen([LIKEWISE, *arguments, "--home", home], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"likewise {arguments[0]} failed.")
    return time.monotonic() - started, peak / 1e6


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until_ready(client: httpx.Client, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with suppress(httpx.TransportError):
            if client.get("/health/ready").is_success:
                return
        time.sleep(0.05)
    raise RuntimeError("The server stopped before it was ready.")


class Server(httpx.Client):
    """A client that also knows the server's process."""

    process: psutil.Process

    def workers(self) -> list[psutil.Process]:
        return [child for child in self.process.children() if "spawn_main" in " ".join(child.cmdline())]


@contextmanager
def serving(
    home: Path | None = None, *arguments: str, auto_train: bool = False, program: Sequence[str] = (LIKEWISE,)
) -> Iterator[Server]:
    port = free_port()
    with TemporaryDirectory() as scratch, Server(base_url=f"http://127.0.0.1:{port}", timeout=None) as client:
        serve = [*program, "serve", "--open", "--port", str(port), *arguments]
        environment = os.environ | {"LIKEWISE_HOME": str(home or scratch), "LIKEWISE_AUTO_TRAIN": str(auto_train)}
        with subprocess.Popen(serve, env=environment, stderr=subprocess.DEVNULL) as server:
            try:
                client.process = psutil.Process(server.pid)
                wait_until_ready(client, server)
                yield client
            finally:
                server.terminate()


def ndcg(top: Sequence[str], wanted: Collection[str], n: int = 10) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(n)]
    return sum(gain for gain, item in zip(gains, top, strict=False) if item in wanted) / sum(gains[: len(wanted)])


def reciprocal_rank(top: Sequence[str], wanted: Collection[str], n: int) -> float:
    return next((1 / rank for rank, item in enumerate(top[:n], 1) if item in wanted), 0.0)


def with_interval(values: Sequence[float]) -> str:
    """The mean, and half of its 95% interval."""
    return f"{statistics.fmean(values):.4f} ± {1.96 * statistics.stdev(values) / math.sqrt(len(values)):.4f}"
