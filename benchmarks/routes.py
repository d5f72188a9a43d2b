"""Every route and command at two sizes, so that whatever grows with the dataset stands out.

uv run --group bench python -m benchmarks.routes [--rows 300000] [--only WORD ...]

The operations and their calls come from /openapi.json. A figure is the CPU time of the server's process, so it leaves
out waiting for the disk, and the jobs that run in processes of their own. The commands show those.
"""

import argparse
import ctypes
import itertools
import json
import math
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks import sets
from benchmarks.common import LIKEWISE, Dataset, Server, serving

Operation = dict[str, Any]
# The examples are about the bundled dataset, so the synthetic one takes its name and some of its ids.
DEMO, FILMS = "demo", {20: "star-wars", 21: "the-matrix", 22: "blade-runner"}
# The operation whose reply has the id that a parameter takes.
MADE_BY = {"job": "import_file", "evaluation": "evaluate", "key_id": "create_key"}
# Parameters that take an operation another way, in place of those of its example.
OTHER_CALLS: dict[str, list[dict[str, Any]]] = {
    "list_users": [{"q": "nobody"}],
    "user_neighbors": [{"measure": "pearson"}, {"model": "svd"}, {"model": "content"}],
    "item_neighbors": [{"measure": "cosine"}, {"measure": "adjusted-cosine"}, {"model": "svd"}],
    "recommend_for_user": [{}, {"user": "newcomer"}, {"cursor": "AAAAAAA"}],
    "export": [{"kind": "recommendations", "model": "svd"}],
}
# A call is repeated so many times, or until it has taken this many seconds.
REPEATS, ENOUGH_SECONDS = 5, 0.3
# A bot has one event for so many rows of the set.
BOT_SHARE = 3


def write_files(folder: Path, rows: int, seed: int) -> list[str | Path]:
    """A user for every 10 rows and an item for every 20. A quarter of the pairs are rated."""
    random, items = np.random.default_rng(seed), rows // 20
    item_id = pl.col("item_id").cast(str).replace({str(k): film for k, film in FILMS.items()})
    sets.catalog(items).rename({"category": "genres", "supplier": "director"}).with_columns(
        item_id, year=random.integers(1950, 2025, items)
    ).write_csv(folder / "items.csv")
    events = pl.concat(map(pl.DataFrame, sets.synthetic_parts(rows, rows // 10, items, seed)))
    events = events.select(user_id=pl.format("u{}", "user"), item_id="item", timestamp="time").with_columns(item_id)
    rated = random.random(rows) < 0.25
    events.filter(~rated).write_csv(folder / "events.csv")
    ratings = events.filter(rated).with_columns(rating=random.integers(1, 6, rated.sum()))
    ratings.unique(["user_id", "item_id"], maintain_order=True).write_csv(folder / "ratings.csv")
    return [part for kind in ("items", "events", "ratings") for part in (f"--{kind}", folder / f"{kind}.csv")]


def commands(folder: Path, rows: int, seed: int) -> Iterator[tuple[str, float]]:
    """Milliseconds of CPU, with those of the processes that a command starts. They leave a trained dataset."""
    home: list[str | Path] = ["--home", folder / "home"]
    calls: dict[str, list[str | Path]] = {
        "--help": [],
        "import": [DEMO, *write_files(folder, rows, seed), *home],
        "train": [DEMO, *home],
        "recommend": [DEMO, "u1", *home],
        "keys list": home,
        "export": [DEMO, "ratings", "--output", folder / "exported.csv", *home],
        "evaluate": [DEMO, "--models", "item-knn", "--max-users", "100", *home],
        "factors export": [DEMO, "svd", folder / "factors", *home],
        "factors import": [DEMO, "imported", folder / "factors", *home],
        "backup": [folder / "backup", *home],
        "restore": [folder / "backup", "--home", folder / "restored"],
        "move": [f"sqlite:///{folder}/moved.db", *home],
    }
    for name, arguments in calls.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([LIKEWISE, *name.split(), *arguments], check=True, stdout=subprocess.DEVNULL)
        yield f"likewise {name}", 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


class Caller:
    """Makes the calls that the OpenAPI document gives as examples, and times them."""

    def __init__(self, server: Server) -> None:
        self.server, self.replies, self._writes = server, dict[str, httpx.Response](), itertools.count()
        # The clock of another process's CPU time, which unlike /proc counts in nanoseconds.
        ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock := ctypes.c_int()))
        self._clock = clock.value

    def operations(self) -> list[Operation]:
        """Things are made, then read, then deleted."""
        paths, order = self.server.get("/openapi.json").json()["paths"], ["put", "patch", "post", "get", "delete"]
        found = [each | {"method": method, "path": path} for path in paths for method, each in paths[path].items()]
        return sorted(found, key=lambda operation: order.index(operation["method"]))

    def send(self, operation: Operation, other: dict[str, Any] | None = None) -> httpx.Response:
        values: dict[str, dict[str, Any]] = {"path": {}, "query": {}}
        for parameter in operation["parameters"]:
            name, value = parameter["name"], parameter.get("example")
            if name in MADE_BY:
                value = self.replies[MADE_BY[name]].json().get("id")
            if other is not None:
                value = other.get(name, value if parameter["required"] else None)
            if value is not None:
                values[parameter["in"]][name] = value
        body = {
            "json" if media_type == "application/json" else "content": content["example"]
            for media_type, content in list(operation.get("requestBody", {}).get("content", {}).items())[:1]
        }
        path = operation["path"].format(**values["path"])
        return self.server.request(operation["method"], path, params=values["query"], **body)

    def write(self, user: str | None = None) -> None:
        number = next(self._writes)
        event = {"user": user or f"u{100 + number % 40}", "item": str(30 + number % 97), "type": "rating", "value": 4}
        Dataset(self.server, DEMO).call("POST", "/events", [event | {"type": "view", "value": 1} if user else event])

    def timed(self, call: Callable[[], httpx.Response], before: Callable[[], None] | None, repeats: int) -> float:
        """The median in milliseconds, or NaN if a call fails."""
        seconds: list[float] = []
        while len(seconds) < repeats and sum(seconds) < ENOUGH_SECONDS:
            if before:
                before()
            started = time.clock_gettime(self._clock)
            if not (reply := call()).is_success:
                print(f"{reply.request.method} {reply.request.url.path}: {reply.text[:200]}", file=sys.stderr)
                return math.nan
            seconds.append(time.clock_gettime(self._clock) - started)
        return 1000 * statistics.median(seconds)

    def figures(self, operation: Operation, other: dict[str, Any] | None) -> list[float]:
        """The first call's, then for a question a quiet call's and that of one right after a write."""

        def call() -> httpx.Response:
            self.replies[operation["operationId"]] = reply = self.send(operation, other)
            return reply

        first = self.timed(call, None, 1)
        is_job = any(parameter["name"] == "wait" for parameter in operation["parameters"])
        is_once = operation["method"] == "delete" or operation["path"].endswith(("/finish", "/rollback"))
        if math.isnan(first) or is_job or is_once:
            return [first]
        return [first, self.timed(call, None, REPEATS), self.timed(call, self.write, REPEATS)]


def routes(home: Path, rows: int, only: list[str]) -> Iterator[tuple[str, list[float]]]:
    with serving(home) as server:
        caller, data = Caller(server), Dataset(server, DEMO)
        data.call("PUT", "/users/newcomer", {"attributes": {"favorite_genres": ["c1", "c2"]}})
        # So that there is a version to roll back to.
        data.define("svd", "svd")
        for operation in caller.operations():
            name = operation["operationId"]
            for other in [None, *OTHER_CALLS.get(name, [])] if not only or any(word in name for word in only) else []:
                yield name if other is None else f"{name} {json.dumps(other)}", caller.figures(operation, other)
        start, count = int(time.time()) - rows, rows // BOT_SHARE
        events = (("bot", 30 + k % (rows // 40), "view", start + k) for k in range(count))
        data.load("events", ("user_id", "item_id", "type", "timestamp"), events)
        for name, user in (("another user's list, where a bot writes", "u1"), ("that bot's own list", "bot")):
            ask = partial(server.get, f"{data.path}/users/{user}/recommendations")
            yield (
                name,
                [
                    caller.timed(ask, before, REPEATS if k else 1)
                    for k, before in enumerate((None, None, partial(caller.write, "bot")))
                ],
            )


def measured(rows: int, seed: int, only: list[str]) -> dict[str, list[float]]:
    with TemporaryDirectory() as scratch:
        figures = {name: [figure] for name, figure in commands(Path(scratch), rows, seed)}
        return figures | dict(routes(Path(scratch) / "home", rows, only))


def _cell(small: float, large: float) -> str:
    return "failed" if math.isnan(small + large) else f"{small:,.1f} → {large:,.1f} ({large / small:.1f} ×)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000, help="of the larger set; the smaller has a tenth")
    parser.add_argument("--seed", type=int, default=1, help="another gives other data")
    parser.add_argument("--only", nargs="*", default=[], help="words of the operations' ids")
    options = parser.parse_args()
    small, large = (measured(rows, options.seed, options.only) for rows in (options.rows // 10, options.rows))
    print(f"Milliseconds of CPU at {options.rows // 10:,} → {options.rows:,} rows, the most grown first.\n")
    print("| what | first call | quiet | after a write |\n| --- | --- | --- | --- |")
    for name in sorted(large, key=lambda name: np.nan_to_num(small[name][-1] - large[name][-1], nan=-np.inf)):
        cells = [*map(_cell, small[name], large[name]), "", ""]
        print("|", " | ".join([name, *cells[:3]]), "|")


if __name__ == "__main__":
    main()
