"""Training on a standalone Spark cluster of two workers, beside the usual trainer. It needs Linux and Java.

uv run --extra spark python -m benchmarks.spark DATA_FOLDER [--rows 10000000]
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from app.engine.fitting import ROW_BYTES
from benchmarks import sets
from benchmarks.common import LIKEWISE, Dataset, Row, Server, command, ndcg, print_table, serving
from benchmarks.standalone import two_workers

HELD_SHARE, MEASURED_USERS = 0.2, 3000
# On the private memory that a process has reserved, whether or not it has used it. The libraries reserve about half.
LIMIT_MB = 600
Wanted = dict[str, set[str]]


class Peaks(NamedTuple):
    """Of private memory, in MB. Mapped files are not counted, as the system drops their pages at need."""

    python: float
    java: float
    # That of the largest Python process among Spark's executors.
    executor: float


class Run(NamedTuple):
    seconds: float
    peaks: Peaks
    ndcg: float


def _private(process: psutil.Process) -> float:
    memory = process.memory_info()
    return float(memory.rss - memory.shared) / 1e6


def _executors() -> list[psutil.Process]:
    """Their Python processes. Spark's scripts leave zombies, which have no command line."""
    everyone = psutil.Process().children(recursive=True)
    return [each for each in everyone if "pyspark.daemon" in (each.as_dict(["cmdline"])["cmdline"] or ())]


def _watched(processes: Callable[[], list[psutil.Process]], work: Callable[[], object], limited: bool) -> Peaks:
    """The peaks of these processes while `work` runs. If they are `limited`, Linux refuses each more than the limit."""
    peaks = np.zeros(3)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while not done.done():
            with suppress(psutil.Error):
                now = np.zeros(3)
                for each in processes():
                    if limited:
                        each.rlimit(psutil.RLIMIT_DATA, (LIMIT_MB * 10**6,) * 2)
                    now[int(each.name() == "java")] += _private(each)
                peaks = np.maximum(peaks, now)
                peaks[2] = max([peaks[2], *map(_private, _executors())])
            time.sleep(0.1)
        done.result()
    return Peaks(*peaks)


def _run(dataset: Dataset, model: str, wanted: Wanted, peaks: Peaks, on_spark: bool) -> Run:
    trained = dataset.call("GET", f"/models/{model}")["trained"]
    if trained.get("spark", False) != on_spark:
        raise RuntimeError(f"Another trainer made {model}.")
    gains = [ndcg(dataset.top(user=user, model=model, n=10), items) for user, items in wanted.items()]
    return Run(trained["seconds"], peaks, float(np.mean(gains or [np.nan])))


@contextmanager
def _imported(home: Path, *files: str | Path) -> Iterator[Server]:
    with serving(home) as server:
        # After the server's start, which would train every model.
        command(home, "import", "set", *files)
        yield server


def _both(server: Server, home: Path, master: str, model: str, wanted: Wanted) -> tuple[Run, Run]:
    """The usual trainer's run of this model alone, and then Spark's, which also trains `item-knn` and `als`."""
    dataset, algorithm = Dataset(server, "set"), "blend" if model == "auto" else model
    if model != "auto":
        # So that Spark spends no time on it.
        dataset.define("auto", "popular")
    peaks = _watched(server.process.children, lambda: dataset.define(model, algorithm), limited=False)
    local = _run(dataset, model, wanted, peaks, on_spark=False)
    # The limit also counts the buffer that BLAS reserves for each thread, and so would depend on the machine's cores.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    arguments = [LIKEWISE, "train", "set", "--home", home, "--spark", master]
    driver = psutil.Popen(arguments, stdout=subprocess.DEVNULL, env=environment)
    peaks = _watched(lambda: [driver, *driver.children(recursive=True)], driver.wait, limited=True)
    if driver.returncode:
        raise RuntimeError("likewise train --spark failed.")
    return local, _run(dataset, model, wanted, peaks, on_spark=True)


def _local_outcome_within_limit(server: Server) -> str:
    # The last training process ends once it has been idle. A new one starts with all of the limit to spend.
    psutil.wait_procs(server.process.children())
    try:
        _watched(server.process.children, lambda: Dataset(server, "set").define("limited", "blend"), limited=True)
    except RuntimeError as failure:
        return str(json.loads(str(failure))["detail"])
    return "finishes"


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
    with _imported(home := folder / "ml-100k", "--ratings", ratings) as server:
        yield _accuracy("ml-100k", *_both(server, home, master, "auto", wanted))


def neighbors(folder: Path, master: str, data: Path) -> Iterator[Row]:
    events = sets.write_events(folder / "pairs.csv", [sets.ml_1m_pairs(data)])
    with _imported(home := folder / "ml-1m-pairs", "--events", events) as server:
        local, spark = _both(server, home, master, "item-knn", {})
    yield _time("`item-knn` on Spark, ml-1m-pairs", local.seconds, spark.seconds, "30 s")


def _memory(what: str, ours: float, name: str, theirs: float, aim: str = "") -> Row:
    return Row(what, f"{ours:,.0f} MB", f"{name}: {theirs:,.0f} MB", f"{ours / theirs:.2f} ×", aim)


def large(folder: Path, master: str, rows: int) -> Iterator[Row]:
    table = pl.DataFrame(sets.synthetic(rows)).rename({"user": "user_id", "item": "item_id", "time": "timestamp"})
    wanted = _split(table, events := folder / "events.csv")
    sets.catalog(rows // 200).write_csv(items := folder / "items.csv")
    with _imported(home := folder / "large", "--items", items, "--events", events) as server:
        local, spark = _both(server, home, master, "auto", wanted)
        (python, java, executor), trainer = spark.peaks, local.peaks.python
        yield _accuracy(f"{rows:,} rows", local, spark)
        yield _time("its training", local.seconds, spark.seconds)
        yield _memory("the driver's private memory, in Python", python, "the rows", rows * ROW_BYTES / 1e6, "under 1 ×")
        yield _memory("the same with its Java", python + java, "the usual trainer", trainer, "under 1 ×")
        yield _memory("the largest executor's, in Python", executor, "the usual trainer", trainer)
        outcome = _local_outcome_within_limit(server)
        yield Row(f"training with {LIMIT_MB} MB for each process", "the driver finishes", f"locally: {outcome}", "", "")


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
