"""Training on a standalone Spark cluster of two workers, beside the usual trainer. It needs Linux and Java.

uv run --extra spark python -m benchmarks.spark DATA_FOLDER [--rows 10000000]
"""

import argparse
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from benchmarks import sets
from benchmarks.common import LIKEWISE, Dataset, Row, command, ndcg, print_table, serving
from benchmarks.standalone import two_workers

HELD_SHARE, MEASURED_USERS = 0.2, 3000
Wanted = dict[str, set[str]]


class Run(NamedTuple):
    seconds: float
    # The peaks of private memory in MB. Mapped files are not counted, as the system drops their pages at need.
    python: float
    java: float
    ndcg: float


def _peaks(processes: Callable[[], list[psutil.Process]], work: Callable[[], object]) -> tuple[float, float]:
    """While `work` runs: the peak of private memory of the Python ones among these processes, and that of Java."""
    peaks = np.zeros(2)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while not done.done():
            with suppress(psutil.Error):
                now = np.zeros(2)
                for each in processes():
                    memory = each.memory_info()
                    now[int(each.name() == "java")] += (memory.rss - memory.shared) / 1e6
                peaks = np.maximum(peaks, now)
            time.sleep(0.1)
        done.result()
    return peaks[0], peaks[1]


def _run(dataset: Dataset, model: str, wanted: Wanted, peaks: tuple[float, float], on_spark: bool) -> Run:
    trained = dataset.call("GET", f"/models/{model}")["trained"]
    if trained.get("spark", False) != on_spark:
        raise RuntimeError(f"Another trainer made {model}.")
    gains = [ndcg(dataset.top(user=user, model=model, n=10), items) for user, items in wanted.items()]
    return Run(trained["seconds"], *peaks, float(np.mean(gains or [np.nan])))


def _both(home: Path, master: str, model: str, wanted: Wanted, *files: str | Path) -> tuple[Run, Run]:
    """The usual trainer's run of this model alone, and then Spark's, which also trains `item-knn` and `als`."""
    with serving(home) as server:
        # After the server's start, which would train every model.
        command(home, "import", "set", *files)
        dataset = Dataset(server, "set")
        if model != "auto":
            # So that Spark spends no time on it.
            dataset.define("auto", "popular")
        peaks = _peaks(server.process.children, lambda: dataset.define(model, "blend" if model == "auto" else model))
        local = _run(dataset, model, wanted, peaks, on_spark=False)
        driver = psutil.Popen([LIKEWISE, "train", "set", "--home", home, "--spark", master], stdout=subprocess.DEVNULL)
        peaks = _peaks(lambda: [driver, *driver.children(recursive=True)], driver.wait)
        if driver.returncode:
            raise RuntimeError("likewise train --spark failed.")
        return local, _run(dataset, model, wanted, peaks, on_spark=True)


def _split(table: pl.DataFrame, path: Path) -> Wanted:
    """Writes all but the latest fifth of some users' rows, and returns the new items among those, by user."""
    users = table["user_id"].unique().sort()
    chosen = pl.col("user_id").is_in(users.sample(min(len(users), MEASURED_USERS), seed=0).to_list())
    held = chosen & (pl.col("timestamp").rank("ordinal") > (1 - HELD_SHARE) * pl.len()).over("user_id")
    (known := table.filter(~held)).write_csv(path)
    new = table.filter(held).join(known, ["user_id", "item_id"], how="anti")
    return {str(user): set(map(str, items)) for user, items in new.group_by("user_id").agg("item_id").iter_rows()}


def _accuracy(name: str, local: Run, spark: Run) -> Row:
    figures = f"{spark.ndcg:.4f}", f"trained locally: {local.ndcg:.4f}", f"{spark.ndcg / local.ndcg:.3f} ×"
    return Row(f"nDCG@10 of `auto` from Spark, {name}", *figures, "0.99 ×")


def _time(what: str, local: float, spark: float, aim: str = "") -> Row:
    return Row(what, f"{spark:.1f} s", f"locally: {local:.1f} s", f"{spark / local:.1f} × as long", aim)


def accuracy(folder: Path, master: str, data: Path) -> Iterator[Row]:
    names = ["user_id", "item_id", "rating", "timestamp"]
    table = pl.read_csv(data / "ml-100k/u.data", separator="\t", has_header=False, new_columns=names)
    wanted = _split(table, ratings := folder / "ratings.csv")
    yield _accuracy("ml-100k", *_both(folder / "ml-100k", master, "auto", wanted, "--ratings", ratings))


def neighbors(folder: Path, master: str, data: Path) -> Iterator[Row]:
    events = sets.write_events(folder / "pairs.csv", [sets.ml_1m_pairs(data)])
    local, spark = _both(folder / "ml-1m-pairs", master, "item-knn", {}, "--events", events)
    yield _time("`item-knn` on Spark, ml-1m-pairs", local.seconds, spark.seconds, "30 s")


def large(folder: Path, master: str, rows: int) -> Iterator[Row]:
    table = pl.DataFrame(sets.synthetic(rows)).rename({"user": "user_id", "item": "item_id", "time": "timestamp"})
    wanted = _split(table, events := folder / "events.csv")
    sets.catalog(rows // 200).write_csv(items := folder / "items.csv")
    local, spark = _both(folder / "large", master, "auto", wanted, "--items", items, "--events", events)
    yield _accuracy(f"{rows:,} rows", local, spark)
    yield _time("its training", local.seconds, spark.seconds)
    yield Row(
        "the driver's peak of private memory",
        f"{spark.python:,.0f} MB, and {spark.java:,.0f} MB in Java",
        f"the usual trainer: {local.python:,.0f} MB",
        f"{(spark.python + spark.java) / local.python:.2f} ×",
        "under 1 ×",
    )


def spark(folder: Path, data: Path | None, rows: int = 10_000_000) -> Iterator[Row]:
    """Without `data`, the public sets are left out, and with no `rows`, the synthetic one."""
    (logs := folder / "spark").mkdir()
    with two_workers(logs) as master:
        if data:
            yield from neighbors(folder, master, data)
            yield from accuracy(folder, master, data)
        if rows:
            yield from large(folder, master, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with ml-100k/u.data and ml-1m-pairs/pairs.csv.gz")
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the synthetic set, or 0 to leave it out")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print_table(spark(Path(scratch), options.data, options.rows))


if __name__ == "__main__":
    main()
