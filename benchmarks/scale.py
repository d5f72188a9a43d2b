"""Time and memory of a large dated set, with every default model.

python -m benchmarks.scale FOLDER --rows 100000000 --users 5000000 --items 1000000
"""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from benchmarks import sets
from benchmarks.common import Dataset, Row, command, compile_kernels, megabytes, print_table, serving
from benchmarks.load import LISTS, against_quiet, wrk

FILTER = 'price < 40 AND category != "c1"'
FILTERED = LISTS + "?filter=" + quote(FILTER).replace("%", "%%")
# By the number of rows.
AIMS = {
    10**7: {"training": "600 s", "peak": "4,000 MB", "restart": "5 s", "p99": "5 ms"},
    10**8: {"training": "1,800 s", "peak": "12,000 MB", "files": "4,000 MB", "restart": "10 s", "p99": "5 ms"},
}


class Run(NamedTuple):
    # It keeps the files and the home, so that a stage can be run again.
    folder: Path
    rows: int
    users: int
    items: int

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def row(self, what: str, figure: str, aim: str = "") -> Row:
        return Row(f"{what}, {self.rows:,} rows", figure, "", "", AIMS.get(self.rows, {}).get(aim, ""))


def generate(run: Run) -> Iterator[Row]:
    run.folder.mkdir(parents=True, exist_ok=True)
    sets.catalog(run.items).write_csv(run.folder / "items.csv")
    events = sets.write_events(run.folder / "events.csv", sets.synthetic_parts(run.rows, run.users, run.items))
    yield run.row(f"the file of {run.users:,} users and {run.items:,} items", f"{events.stat().st_size / 1e6:,.0f} MB")


def import_files(run: Run) -> Iterator[Row]:
    shutil.rmtree(run.home, ignore_errors=True)
    files = ("--items", run.folder / "items.csv", "--events", run.folder / "events.csv")
    seconds, peak = command(run.home, "import", "set", *files)
    yield run.row("import", f"{seconds:,.1f} s")
    yield run.row("its peak", f"{peak:,.0f} MB")


def train(run: Run) -> Iterator[Row]:
    # A model whose files are gone is trained afresh.
    for folder in run.home.glob("models/*/model-*"):
        shutil.rmtree(folder)
    seconds, peak = command(run.home, "train", "set")
    yield run.row("training of every default model", f"{seconds:,.1f} s", "training")
    yield run.row("its peak, with the mapped snapshot and the process that waits", f"{peak:,.0f} MB", "peak")
    yield run.row("model files, without the snapshot", f"{megabytes(run.home, 'model'):,.0f} MB", "files")
    yield run.row("the snapshot", f"{megabytes(run.home, 'snapshot'):,.0f} MB")


def serve(run: Run) -> Iterator[Row]:
    started = time.monotonic()
    with serving(run.home) as server:
        yield run.row("restart until ready", f"{time.monotonic() - started:.1f} s", "restart")
        dataset = Dataset(server, "set")
        dataset.top(user="0", filter=FILTER)
        yield run.row("restart until the first filtered list", f"{time.monotonic() - started:.1f} s")
        for model in dataset.call("GET", "/models")["results"]:
            if model["reason"]:
                yield run.row(f"`{model['name']}`", f"not trained: {model['reason']}")
            elif model["trained"]:
                fixed = model.get("tuning", {}).get("fixed_because")
                note = f", untuned: {fixed}" if fixed else ""
                yield run.row(f"training of `{model['name']}`", f"{model['trained']['seconds']:,.1f} s{note}")
        p99 = wrk(server, "GET", FILTERED, run.users, connections=1, seconds=15)["p99"]
        yield run.row("p99 of filtered lists, one connection", f"{p99:.1f} ms", "p99")


def retrain(run: Run) -> Iterator[Row]:
    more = sets.synthetic_parts(run.rows // 50, run.users // 50, run.items, seed=1)
    command(run.home, "import", "set", "--events", sets.write_events(run.folder / "more.csv", more))
    yield run.row("retraining after 2% more rows", f"{command(run.home, 'train', 'set')[0]:,.1f} s")


def under_load(run: Run) -> Iterator[Row]:
    with serving(run.home, "--workers", "2") as server:
        wrk(server, "GET", FILTERED, run.users, seconds=15)
        memory = [worker.memory_info() for worker in server.workers()]
    yield run.row("each of two workers' own memory", f"{max(each.rss - each.shared for each in memory) / 1e6:,.0f} MB")
    yield run.row("the memory that they share", f"{max(each.shared for each in memory) / 1e6:,.0f} MB")
    with serving(run.home) as server:
        Dataset(server, "set").top(user="0", filter=FILTER)
        what = f"that p99 during training and writes, {run.rows:,} rows"
        yield against_quiet(what, server, FILTERED, run.users, run.items, 1)


STAGES: dict[str, Callable[[Run], Iterator[Row]]] = {
    "generate": generate,
    "import": import_files,
    "train": train,
    "serve": serve,
    "retrain": retrain,
    "load": under_load,
}
USUAL_STAGES = ("generate", "import", "train", "serve")


def at_size(folder: Path, rows: int, users: int, items: int, stages: tuple[str, ...] = USUAL_STAGES) -> Iterator[Row]:
    compile_kernels()
    for stage in stages:
        yield from STAGES[stage](Run(folder, rows, users, items))


def scale(folder: Path) -> Iterator[Row]:
    for rows, stages in ((10**6, USUAL_STAGES), (10**7, tuple(STAGES))):
        yield from at_size(folder / str(rows), rows, rows // 50, rows // 200, stages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the files and the home, which are kept")
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--users", type=int, help="one for every 20 rows by default")
    parser.add_argument("--items", type=int, help="one for every 100 rows by default")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=USUAL_STAGES)
    options = parser.parse_args()
    users, items = options.users or options.rows // 20, options.items or options.rows // 100
    print_table(at_size(options.folder, options.rows, users, items, tuple(options.stages)))


if __name__ == "__main__":
    main()
