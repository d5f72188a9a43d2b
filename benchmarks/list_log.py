"""What logging costs of the list rate, and how long reports take with a million lists. It needs Linux and wrk.

uv run python -m benchmarks.list_log [--rounds 5] [--lists 1000000] [cost] [reports]
"""

import argparse
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from app import list_ids
from app.service.service import Service
from app.settings import Settings
from app.store.log import lists
from app.store.log.lists import Served
from app.values import DAY, now
from benchmarks.common import Dataset, Server, command, serving
from benchmarks.load import LISTS, wrk

DATA = Path(__file__).parents[1] / "data"
UNLOGGED = (sys.executable, str(Path(__file__).with_name("fits") / "unlogged.py"))
SECONDS, PATIENCE_SECONDS, ITEMS = 4, 60, 1000


def _load(server: Server) -> tuple[float, float]:
    """Lists a second, and the server's microseconds of CPU for each, with the log's last batch."""
    before = sum(server.process.cpu_times()[:2])
    rate = wrk(server, "GET", LISTS.replace("%d", "u%d"), 600, seconds=SECONDS)["rate"]
    time.sleep(0.6)
    return rate, (sum(server.process.cpu_times()[:2]) - before) / (rate * SECONDS) * 1e6


def cost(folder: Path, rounds: int) -> Iterator[str]:
    """On the demo's films, whose lists are so quick that the log's share is at its largest."""
    command(folder / "logged", "import", "set", "--items", DATA / "items.csv", "--ratings", DATA / "ratings.csv")
    command(folder / "logged", "train", "set")
    shutil.copytree(folder / "logged", folder / "unlogged")
    with serving(folder / "logged") as logged, serving(folder / "unlogged", program=UNLOGGED) as unlogged:
        runs = np.array([[_load(logged), _load(unlogged)] for _ in range(rounds)])
    for k, what in enumerate(("lists a second", "µs of CPU for a list")):
        (ours, without), ratio = np.median(runs[:, :, k], axis=0), np.median(runs[:, 0, k] / runs[:, 1, k])
        yield f"{what}: {ours:,.0f} with the log and {without:,.0f} without, {ratio:.3f} ×"


def _fill(home: Path, count: int) -> list[dict[str, object]]:
    """Logs a week of lists under the experiment, five for each user. Returns a click on every tenth."""
    random, start = np.random.default_rng(0), now() - 7 * DAY
    clicks: list[dict[str, object]] = []
    with Service(Settings(home=home)) as service:
        dataset = service.dataset_cache.get("shop").dataset
        experiment = dataset.experiments["trial"]["id"]
        for first in range(0, count, 10_000):
            served, users = [], random.integers(count // 5, size=10_000).tolist()
            for k, items in enumerate(random.integers(ITEMS, size=(10_000, 10)).tolist()):
                id_, user = list_ids.first_at(start + (first + k) * 7 * DAY // count), users[k]
                served.append(
                    Served(dataset, id_, f"u{user}", "home", "auto", 1, experiment, "ab"[user % 2], items, {})
                )
                if k % 10 == 0:
                    clicks.append({"user": f"u{user}", "item": items[k % 7], "type": "click", "time": now()})
            with service.installation.log.writing() as connection:
                lists.append(connection, served)
    return clicks


def reports(folder: Path, count: int) -> Iterator[str]:
    with serving(folder / "shop") as server:
        shop = Dataset(server, "shop")
        shop.load("items", ["item_id"], ([item] for item in range(ITEMS)))
        shop.call("PUT", "", {"attribution_window": "8d"})
        shop.call("PUT", "/experiments/trial", {"scenario": "home", "variants": {"a": {}, "b": {}}, "goal": "clicks"})
        clicks = _fill(folder / "shop", count)
        shop.load("events", list(clicks[0]), (click.values() for click in clicks))
        started = time.monotonic()
        while (credited := shop.call("GET", "/reports")["total"]["clicks"]) < len(clicks):
            if time.monotonic() > started + PATIENCE_SECONDS:
                raise RuntimeError(f"Only {credited:,} of {len(clicks):,} clicks were credited.")
        yield f"crediting an import of {len(clicks):,} clicks: {time.monotonic() - started:.1f} s"
        calls = {f"report by {by}": partial(shop.call, "GET", "/reports", by=by) for by in ("scenario", "position")}
        for what, call in (calls | {"experiment": partial(shop.call, "GET", "/experiments/trial")}).items():
            times = []
            for _ in range(3):
                started = time.monotonic()
                call()
                times.append(time.monotonic() - started)
            yield f"{what}, {count:,} lists: {median(times):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="cost, reports or both")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--lists", type=int, default=1_000_000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        parts = {"cost": cost(Path(scratch), options.rounds), "reports": reports(Path(scratch), options.lists)}
        for name in options.parts or parts:
            for line in parts[name]:
                print(line, flush=True)


if __name__ == "__main__":
    main()
