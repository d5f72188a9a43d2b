"""Many datasets on one server: a small one's training beside a large one's, start-up, idle CPU, and latency."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from benchmarks import load, sets
from benchmarks.common import Dataset, Row, Server, command, serving

SMALL = [(f"u{k // 5}", f"i{k * 7 % 23}") for k in range(100)]


def _import_large(folder: Path, home: Path, rows: int) -> None:
    events = sets.write_events(folder / "tenant.csv", sets.synthetic_parts(rows, rows // 50, rows // 200))
    command(home, "import", "set", "--events", events)


def _add_small(server: Server, name: str) -> Dataset:
    data = Dataset(server, name)
    data.call("POST", "/events", [{"user": user, "item": item, "type": "purchase"} for user, item in SMALL])
    return data


def _training_seconds(data: Dataset) -> float:
    started = time.monotonic()
    data.call("POST", "/train", wait=True)
    return time.monotonic() - started


def beside_a_large_one(folder: Path, rows: int = 10_000_000) -> Iterator[Row]:
    """Each small training has to start a process. The server is then restarted before the large one has models."""
    home, large = folder / "beside", f"{rows:,} rows"
    with serving(home) as server:
        alone = _training_seconds(_add_small(server, "first"))
    started = time.monotonic()
    with serving(home):
        usual = time.monotonic() - started
    _import_large(folder, home, rows)
    started = time.monotonic()
    with serving(home) as server:
        ready = time.monotonic() - started
        beside = _training_seconds(_add_small(server, "second"))
        if not any(model["waiting_for"] for model in Dataset(server, "set").call("GET", "/models")["results"]):
            raise RuntimeError("The large dataset was trained before the small one. Give it more rows.")
    what = f"a 100-row dataset's training while one of {large} trains"
    yield Row(what, f"{beside:.1f} s", f"alone: {alone:.1f} s", f"{beside / alone:.1f} ×", "10 s")
    what = f"a start until ready, with an untrained dataset of {large}"
    yield Row(what, f"{ready:.1f} s", f"without it: {usual:.1f} s", f"{ready / usual:.1f} ×", "seconds")


def longest_write_in_deletion(server: Server, name: str) -> tuple[float, float]:
    """The seconds of the slowest write to another dataset while this one is deleted, and those of the deletion."""
    other, waits, started = Dataset(server, "writer"), [0.0], time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        deletion = pool.submit(Dataset(server, name).call, "DELETE", "")
        while not wait([deletion], 0.02).done:
            sent = time.monotonic()
            other.call("PUT", "/users/ann/ratings/lamp", {"rating": 4})
            waits.append(time.monotonic() - sent)
        deletion.result()
    return max(waits), time.monotonic() - started


def deletions(folder: Path, rows: int = 10_000_000) -> Iterator[Row]:
    """A deletion ends by rewriting the users of the other datasets, so the small one is timed beside the large one."""
    _import_large(folder, home := folder / "deletions", rows)
    command(home, "train", "set")
    with serving(home) as server:
        _add_small(server, "small")
        for name, what in (("small", f"100 rows beside {rows:,}"), ("set", f"{rows:,} rows")):
            longest, whole = longest_write_in_deletion(server, name)
            what = f"a write to one dataset while another of {what} is deleted"
            yield Row(what, f"{longest:.2f} s", f"the deletion: {whole:.1f} s", "", "1 s")


def _idle_percent(server: Server, seconds: float) -> float:
    """Of one core. The server's periodic work comes round once a minute."""
    time.sleep(3)
    return float(server.process.cpu_percent(seconds))


def _until_all_serve(server: Server, datasets: int) -> None:
    for data in (Dataset(server, f"d{k}") for k in range(datasets)):
        while any(model["waiting_for"] for model in data.call("GET", "/models")["results"]):
            time.sleep(0.2)
        data.top(user="u1")


def _trainers_are_busy(server: Server) -> bool:
    return any(child.cpu_percent(1) for child in server.process.children())


def _start_with(home: Path, datasets: int, idle_seconds: float = 0) -> tuple[float, float, float]:
    """The seconds until the server is ready and until each dataset has served a list, and its idle use of a core."""
    started = time.monotonic()
    with serving(home, auto_train=True) as server:
        ready = time.monotonic() - started
        _until_all_serve(server, datasets)
        served = time.monotonic() - started
        if idle_seconds:
            return ready, served, _idle_percent(server, idle_seconds)
        # What is still queued would otherwise be done after the restart.
        while _trainers_are_busy(server):
            pass
        return ready, served, 0


def many_datasets(folder: Path, count: int = 500, seconds: float = 60) -> Iterator[Row]:
    """Each dataset has 100 rows, and has served a list before it is left idle."""
    figures = []
    for datasets in (1, count):
        home = folder / f"many-{datasets}"
        with serving(home) as server:
            for k in range(datasets):
                _add_small(server, f"d{k}")
        figures.append((*_start_with(home, datasets)[:2], *_start_with(home, datasets, seconds)))
    labels = (
        (f"a start until ready, with {count} untrained datasets", "s", "seconds"),
        ("until all of them are trained", "s", ""),
        ("a restart until ready", "s", "seconds"),
        ("until each has served a list", "s", ""),
        ("the server's use of a core while they are idle", "%", "next to none"),
    )
    for (what, unit, aim), one, many in zip(labels, *figures, strict=True):
        ratio = f"{many / one:.1f} ×" if one else ""
        yield Row(what, f"{many:.1f} {unit}", f"one dataset: {one:.1f} {unit}", ratio, aim)


def latency_in_training(folder: Path, rows: int = 10_000_000, connections: int = 32) -> Iterator[Row]:
    _import_large(folder, home := folder / "latency", rows)
    command(home, "train", "set")
    with serving(home) as server:
        what = f"p99 of lists during training and writes, {rows:,} rows"
        yield load.against_quiet(what, server, load.LISTS, rows // 50, rows // 200, connections)
