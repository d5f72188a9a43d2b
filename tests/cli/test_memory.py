"""Small files that unpack to hundreds of megabytes go in and out without being held in memory."""

import gzip
import json
import threading
from contextlib import contextmanager, suppress

import polars as pl
import psutil
import pytest

from tests.support.client import Dataset

pytestmark = pytest.mark.slow

# Held whole, each of these files takes well over a gigabyte.
BOUND = 750 * 2**20
ROWS, TEXT = 9000, "word and more " * 3200


@contextmanager
def bounded_memory(pid):
    process, done, sizes = psutil.Process(pid), threading.Event(), []

    def watch():
        with suppress(psutil.NoSuchProcess):
            while not done.wait(0.005):
                sizes.append(process.memory_info().rss)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert max(sizes) < BOUND


def run(likewise, *arguments):
    """Returns what the commands have printed so far."""
    command = likewise.started(*arguments)
    with bounded_memory(command.pid):
        assert command.wait() == 0, likewise.log.read_text()
    return likewise.log.read_text()


def packed(path, lines):
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def long_titles(folder, form):
    """It can be read as items and as ratings."""
    path = folder / "long"
    if form == "csv":
        return packed(path, ["item_id,user_id,rating,title", *(f"{k},u,3,{TEXT}{k}" for k in range(ROWS))])
    if form == "jsonl":
        rows = ({"item_id": k, "user_id": "u", "rating": 3, "title": f"{TEXT}{k}"} for k in range(ROWS))
        return packed(path, map(json.dumps, rows))
    title = pl.lit(TEXT) if form == "dictionary" else pl.lit(TEXT) + pl.col("item_id").cast(pl.String)
    frame = pl.select(item_id=pl.int_range(ROWS)).with_columns(user_id=pl.lit("u"), rating=3, title=title)
    frame.write_parquet(path, row_group_size=ROWS)
    return path


@pytest.mark.parametrize("kind", ["items", "ratings"])
@pytest.mark.parametrize("form", ["csv", "jsonl", "dictionary", "parquet"])
def test_long_texts(likewise, tmp_path, kind, form):
    assert f"{ROWS:,} stored" in run(likewise, "import", "d", f"--{kind}", long_titles(tmp_path, form), "--dry-run")


def test_a_preview(likewise, tmp_path):
    data, content = Dataset(likewise.serve(), "d"), long_titles(tmp_path, "csv").read_bytes()
    with bounded_memory(likewise.servers[0].pid):
        assert data.call("POST", "/imports/preview", content, kind="items")["result"]["stored"] == ROWS


def test_many_short_rows_of_few_ids(likewise, tmp_path):
    file = packed(tmp_path / "short", ["item_id,size,colour", *[f"{k},{k},red" for k in range(1000)] * 5000])
    assert "5,000,000 read, 1,000 stored" in run(likewise, "import", "d", "--items", file)


def test_long_tags_one_to_a_row(likewise, tmp_path):
    lines = (f"u,{k % 5},{k}{'x' * 900}" for k in range(500_000))
    file = packed(tmp_path / "tags", ["userId,movieId,tag", *lines])
    assert "5 stored" in run(likewise, "import", "d", "--items", file)


def test_a_large_catalog_is_changed_and_exported(likewise, tmp_path):
    run(likewise, "import", "d", "--items", long_titles(tmp_path, "csv"))
    prices = packed(tmp_path / "prices", ["item_id,price", *(f"{k},{k}" for k in range(ROWS))])
    assert f"{ROWS:,} replaced" in run(likewise, "import", "d", "--items", prices, "--mode", "snapshot")
    orders = packed(tmp_path / "orders", ["user_id,item_id,title", *(f"u,{k},Name" for k in range(ROWS + 1))])
    assert "1 titled" in run(likewise, "import", "d", "--events", orders)
    for name, scan in [("a.csv", pl.scan_csv), ("a.jsonl", pl.scan_ndjson), ("a.parquet", pl.scan_parquet)]:
        for kind in ("items", "events"):
            run(likewise, "export", "d", kind, "-o", tmp_path / name)
            assert scan(tmp_path / name).select(pl.len()).collect().item() == ROWS + 1


def test_one_wide_item_among_many_narrow_ones(likewise, tmp_path):
    wide = {"item_id": "wide"} | {f"attribute_{k}": k + 2 for k in range(1990)}
    rows = [wide, *({"item_id": f"i{k}", "title": f"Item {k}"} for k in range(20_000))]
    run(likewise, "import", "d", "--items", packed(tmp_path / "sparse", map(json.dumps, rows)))
    for name in ("a.csv", "a.parquet", "a.jsonl"):
        run(likewise, "export", "d", "items", "-o", tmp_path / name)
    assert [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()] == rows
