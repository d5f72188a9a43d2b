"""How long imports take, and how long they keep another dataset's writes waiting."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import sets
from benchmarks.common import Dataset, Row, command, serving

PAUSE_SECONDS = 0.02


def events_file(folder: Path, rows: int, users: int | None = None, items: int | None = None) -> Path:
    """Dated events in the order of their times, as a log has them."""
    parts = sets.synthetic_parts(rows, users or rows // 50, items or rows // 200)
    by_user, by_time = sets.write_events(folder / "by-user.csv", parts), folder / "events.csv"
    pl.scan_csv(by_user).sort("timestamp").sink_csv(by_time)
    by_user.unlink()
    return by_time


def import_time(folder: Path, rows: int = 10_000_000, users: int | None = None, items: int | None = None) -> Row:
    """`likewise import` of so many events into a new installation, from its start to its end."""
    with TemporaryDirectory(dir=folder) as own:
        file = events_file(Path(own), rows, users, items)
        seconds, peak = command(Path(own) / "home", "import", "set", "--events", file)
    aim = "25 s" if rows == 10_000_000 else ""
    return Row(f"import of {rows:,} rows", f"{seconds:.1f} s, and {peak:,.0f} MB at its peak", "", "", aim)


def _longest_write(small: Dataset, large: Dataset, method: str, path: str, body: bytes | None, **query: object) -> str:
    """Writes to the small dataset until this call on the large one has ended, and the large one has been read."""

    def call() -> float:
        started = time.monotonic()
        large.call(method, path, body, **query)
        seconds = time.monotonic() - started
        large.call("GET", "")
        return seconds

    longest = 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        while not running.done():
            started = time.monotonic()
            small.call("POST", "/events", [{"user": "ann", "item": "lamp", "type": "view"}])
            longest = max(longest, time.monotonic() - started)
            time.sleep(PAUSE_SECONDS)
    return f"{longest:.2f} s at most, in its {running.result():.0f} s"


def writes_during_imports(
    folder: Path, items: int = 300_000, users: int = 1_000_000, rows: int = 10_000_000
) -> Iterator[Row]:
    """The longest write to a small dataset, while the same server imports into a large one."""
    catalog, ids = sets.catalog(items), np.random.default_rng(0).permutation(users)
    cases = [
        (f"{items:,} items", "items", catalog.write_csv),
        ("new prices for them all", "items", catalog.with_columns(pl.col("price") + 1).write_csv),
        (f"{users:,} users", "users", pl.DataFrame({"user_id": ids, "age": 18 + ids % 60}).write_csv),
        (f"{rows:,} rows", "events", lambda: events_file(folder, rows).read_text()),
    ]
    with serving() as server:
        small, large = Dataset(server, "small"), Dataset(server, "large")
        small.call("POST", "/events", [{"user": "ann", "item": "desk", "type": "view"}])
        for what, kind, text in cases:
            longest = _longest_write(small, large, "POST", "/imports", text().encode(), kind=kind, wait=True)
            yield Row(f"a write while another dataset imports {what}", longest, "", "", "1 s")
        last = large.call("GET", "/imports")["results"][0]["id"]
        longest = _longest_write(small, large, "DELETE", f"/imports/{last}", None)
        yield Row("a write while that import is undone", longest, "", "", "1 s")


def imports(folder: Path, rows: int = 10_000_000) -> Iterator[Row]:
    yield import_time(folder, rows)
    yield from writes_during_imports(folder, rows=rows)
