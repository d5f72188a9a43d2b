"""Requests a second and their latency, by wrk on loopback."""

import json
import random
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np

from benchmarks.common import Row, command, free_port, serving, wait_until_ready
from benchmarks.sets import write_events

HERE = Path(__file__).parent
LISTS = "/v1/datasets/set/users/%d/recommendations"
RATINGS = "/v1/datasets/{}/users/%d/ratings/%d"
WRITERS = 32


def wrk(
    server: httpx.Client, method: str, path: str, *limits: int, connections: int = 32, seconds: int = 5
) -> dict[str, float]:
    options = [
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout",
        "30s",
        "-s",
        str(HERE / "requests.lua"),
        str(server.base_url),
    ]
    output = subprocess.check_output(["wrk", *options, "--", method, path, *map(str, limits)])
    figures: dict[str, float] = json.loads(output.splitlines()[-1])
    if figures["errors"]:
        raise RuntimeError(f"{figures['errors']} requests for {path} failed.")
    return figures


def medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


@contextmanager
def plain_route(data: Path, *arguments: str) -> Iterator[httpx.Client]:
    port = free_port()
    with (
        subprocess.Popen([sys.executable, HERE / "fits/plain_route.py", data, str(port), *arguments]) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as client,
    ):
        try:
            wait_until_ready(client, process)
            yield client
        finally:
            process.terminate()


@contextmanager
def busy(server: httpx.Client, users: int, items: int) -> Iterator[list[float]]:
    """200 events a second, and one training after another. Yields the times of the events that were stored."""
    stop, stored = threading.Event(), []

    def write(seed: int) -> None:
        chance, connection = random.Random(seed), HTTPConnection("127.0.0.1", server.base_url.port)
        due = time.monotonic() + seed / 200
        while not stop.wait(due - time.monotonic()):
            event = {"user": chance.randrange(users), "item": chance.randrange(items), "type": "interaction"}
            connection.request("POST", "/v1/datasets/set/events", json.dumps([event]))
            if json.load(connection.getresponse()) == {"stored": 1}:
                stored.append(time.monotonic())
            due += WRITERS / 200

    def train() -> None:
        while not stop.wait(0.5):
            server.post("/v1/datasets/set/train").raise_for_status()

    threads = [
        *(threading.Thread(target=write, args=[seed]) for seed in range(WRITERS)),
        threading.Thread(target=train),
    ]
    for thread in threads:
        thread.start()
    try:
        time.sleep(3)
        yield stored
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def against_quiet(what: str, server: httpx.Client, path: str, users: int, items: int, connections: int) -> Row:
    quiet = wrk(server, "GET", path, users, connections=connections, seconds=15)
    with busy(server, users, items) as stored:
        loaded = wrk(server, "GET", path, users, connections=connections, seconds=30)
    ours = f"{loaded['p99']:.1f} ms, at {len(stored) / (stored[-1] - stored[0]):.0f} writes a second"
    return Row(what, ours, f"quiet: {quiet['p99']:.1f} ms", f"{loaded['p99'] / quiet['p99']:.1f} ×", "within 3 ×")


def requests(folder: Path) -> Iterator[Row]:
    data, home = folder / "ml-1m-pairs.npz", folder / "requests"
    pairs = dict(np.load(data))
    users, items = int(pairs["user"].max()) + 1, int(pairs["item"].max()) + 1
    command(home, "import", "set", "--events", write_events(folder / "pairs.csv", [pairs]))
    command(home, "train", "set")
    with serving(home) as server:
        with plain_route(data) as peer:
            runs = [
                (wrk(server, "GET", LISTS, users), wrk(peer, "GET", "/users/%d/recommendations", users))
                for _ in range(5)
            ]
        ours, theirs = (medians(list(side)) for side in zip(*runs, strict=True))
        yield Row(
            "`auto` lists a second, ml-1m-pairs",
            f"{ours['rate']:,.0f}",
            f"FastAPI and implicit: {theirs['rate']:,.0f}",
            f"{ours['rate'] / theirs['rate']:.1f} ×",
            "3 ×",
        )
        yield Row(
            "their p99",
            f"{ours['p99']:.0f} ms",
            f"{theirs['p99']:.0f} ms",
            f"{ours['p99'] / theirs['p99']:.2f} ×",
            "0.33 ×",
        )
        rate = medians([wrk(server, "PUT", RATINGS.format("written"), users, items) for _ in range(3)])["rate"]
        yield Row("durable single writes a second", f"{rate:,.0f}", "the aim", f"{rate / 2000:.2f} ×", "2,000")
        yield against_quiet("p99 of lists during training and writes", server, LISTS, users, items, 32)
