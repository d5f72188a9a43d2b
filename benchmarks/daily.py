"""A catalog that is replaced every day: what training costs on a late day, against the second."""

import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks import sets
from benchmarks.common import Row, command, compile_kernels, megabytes

DAY, ROWS_PER_ITEM, USERS_PER_ITEM = 86_400, 15, 2


def _trained_on(folder: Path, days: int, items: int) -> tuple[float, float]:
    """The seconds of training and the MB of model files, after so many days that end now."""
    folder.mkdir(parents=True)
    end, catalogs, events = int(time.time()), [], []
    for day in range(days):
        start, first = end - (days - day) * DAY, day * items
        # The last day's items are still on offer.
        expires = start + DAY + 3600
        catalogs.append(sets.catalog(items).with_columns(pl.col("item_id") + first, expires_at=expires))
        for part in sets.synthetic_parts(ROWS_PER_ITEM * items, USERS_PER_ITEM * items, items, seed=day):
            events.append(part | {"item": part["item"] + first, "time": start + part["time"] % DAY})
    pl.concat(catalogs).write_csv(folder / "items.csv")
    files = ("--items", folder / "items.csv", "--events", sets.write_events(folder / "events.csv", events))
    command(folder / "home", "import", "set", *files)
    return command(folder / "home", "train", "set")[0], megabytes(folder / "home", "model")


def daily(folder: Path, items: int = 2000, days: int = 20) -> Iterator[Row]:
    compile_kernels()
    early, late = (_trained_on(folder / f"day-{day}", day, items) for day in (2, days))
    for what, unit, before, after in zip(("training", "model files"), ("s", "MB"), early, late, strict=True):
        figures = f"{after:.1f} {unit}", f"day 2: {before:.1f} {unit}", f"{after / before:.1f} ×"
        yield Row(f"{what} on day {days}, {items:,} new items a day", *figures, "1 ×")
