"""Time and memory at one and at ten million rows, with every default model."""

import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from benchmarks import sets
from benchmarks.common import Dataset, Row, command, serving
from benchmarks.load import LISTS, against_quiet, wrk

FILTERED = LISTS + "?filter=" + quote('price < 40 AND category != "c1"').replace("%", "%%")
# Each figure's unit, and its aim at ten million rows.
FIGURES = {
    "import": ("s", ""),
    "its peak": ("MB", ""),
    "training of every default model": ("s", "600 s"),
    "its peak, with the process that waits": ("MB", "4,000 MB"),
    "restart until ready": ("s", "5 s"),
    "p99 of filtered lists, one connection": ("ms", "5 ms"),
    "model files": ("MB", ""),
    "each of two workers' own memory": ("MB", ""),
    "the memory that they share": ("MB", ""),
}


def measured(folder: Path, rows: int) -> tuple[list[float], Row]:
    home, users, items = folder / str(rows), rows // 50, rows // 200
    sets.catalog(items).write_csv(folder / "items.csv")
    events = sets.write_events(folder / "events.csv", sets.synthetic_parts(rows, users, items))
    figures = [
        *command(home, "import", "set", "--items", folder / "items.csv", "--events", events),
        *command(home, "train", "set"),
    ]
    with serving(home, "--workers", "2") as server:
        wrk(server, "GET", FILTERED, users, seconds=15)
        memory = [worker.memory_info() for worker in server.workers()]
    files = sum(file.stat().st_size for file in (home / "models").rglob("*.npy"))
    started = time.monotonic()
    with serving(home) as server:
        figures.append(time.monotonic() - started)
        Dataset(server, "set").top(user="0", filter='price < 40 AND category != "c1"')
        figures.append(wrk(server, "GET", FILTERED, users, connections=1, seconds=15)["p99"])
        busy = against_quiet("that p99 during training and writes, large set", server, FILTERED, users, items, 1)
    own, shared = max(each.rss - each.shared for each in memory), max(each.shared for each in memory)
    return [*figures, files / 1e6, own / 1e6, shared / 1e6], busy


def scale(folder: Path) -> Iterator[Row]:
    (small, _), (large, busy) = (measured(folder, rows) for rows in (1_000_000, 10_000_000))
    for (what, (unit, aim)), one, ten in zip(FIGURES.items(), small, large, strict=True):
        digits = 0 if unit == "MB" else 1
        yield Row(
            what,
            f"{ten:,.{digits}f} {unit}",
            f"a tenth of the set: {one:,.{digits}f} {unit}",
            f"{ten / one:.1f} ×",
            aim,
        )
    yield busy
