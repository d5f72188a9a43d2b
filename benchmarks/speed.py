"""Every figure of speed and scale as one table, each beside its peer in the same run. It needs Linux, wrk and uv.

uv run --group bench --extra spark python -m benchmarks.speed DATA_FOLDER [PART ...]
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import daily, imports, load, scale, sets, spark, tenants, wide
from benchmarks.common import Row, print_table

FITS = Path(__file__).with_name("fits")


def side(library: str, case: str, data: Path) -> dict[str, float]:
    python = ["uv", "run", "--quiet", "--script"] if library == "rectools" else [sys.executable, "-W", "ignore"]
    output = subprocess.check_output([*python, FITS / f"with_{library}.py", case, data])
    figures: dict[str, float] = json.loads(output.splitlines()[-1])
    return figures


def both(peer: str, case: str, data: Path, rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    """In turn, so that a machine whose speed drifts treats them alike. Each figure is a median."""
    runs = [[side(library, case, data) for library in ("likewise", peer)] for _ in range(rounds)]
    ours, theirs = ({name: float(np.median([run[k][name] for run in runs])) for name in runs[0][k]} for k in (0, 1))
    if "check" in ours and abs(ours["check"] / theirs["check"] - 1) > 0.01:
        raise RuntimeError(f"The two sides of {case} disagree: {ours['check']} and {theirs['check']}.")
    return ours, theirs


def quicker(what: str, peer: str, ours: float, theirs: float, target: float) -> Row:
    return Row(what, f"{ours:.2f} s", f"{peer}: {theirs:.2f} s", f"{theirs / ours:.1f} × as fast", f"{target} ×")


def all_users(folder: Path, rows: int = 10_000_000) -> Iterator[Row]:
    """Each side fits ALS to a synthetic set, and only its lists are timed."""
    np.savez(data := folder / "all_users.npz", **sets.distinct_pairs(sets.synthetic(rows)))
    ours, theirs = both("implicit", "als", data, 1)
    yield quicker("top 10 for all users by ALS", "implicit", ours["lists"], theirs["lists"], 2)


def fits(folder: Path) -> Iterator[Row]:
    np.savez(folder / "large", **sets.distinct_pairs(sets.synthetic(10_000_000)))
    ours, theirs = both("implicit", "als", folder / "large.npz", 1)
    yield quicker("ALS fit, large set", "implicit", ours["seconds"], theirs["seconds"], 2)
    yield Row(
        "its loss", f"{ours['loss']:.4f}", f"{theirs['loss']:.4f}", f"{ours['loss'] / theirs['loss']:.4f} ×", "1 ×"
    )
    ours, theirs = both("implicit", "item_knn", folder / "large.npz", 3)
    yield quicker("item-kNN fit, large set", "implicit", ours["seconds"], theirs["seconds"], 2)
    for name, what in (("growth", "the memory that it adds"), ("megabytes", "its whole process")):
        yield Row(
            what, f"{ours[name]:.0f} MB", f"{theirs[name]:.0f} MB", f"{ours[name] / theirs[name]:.2f} ×", "under 1 ×"
        )
    ours, theirs = both("rectools", "ease", folder / "ml-1m-pairs.npz", 3)
    yield quicker("EASE fit, ml-1m-pairs", "RecTools", ours["seconds"], theirs["seconds"], 3)
    ours, theirs = both("surprise", "user_knn", folder / "ml-100k.npz", 3)
    yield quicker("Pearson fit and 20,000 predictions, ml-100k", "Surprise", ours["seconds"], theirs["seconds"], 10)


PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "requests": load.requests,
    "fits": fits,
    "all-users": all_users,
    "wide": wide.wide,
    "imports": imports.imports,
    "tenants": tenants.beside_a_large_one,
    "datasets": tenants.many_datasets,
    "deletions": tenants.deletions,
    "latency": tenants.latency_in_training,
    "daily": daily.daily,
    "scale": scale.scale,
    "largest": lambda folder: scale.at_size(folder / "largest", 10**8, 5 * 10**6, 10**6),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with ml-100k/u.data and ml-1m-pairs/pairs.csv.gz")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}, spark")
    options = parser.parse_args()
    parts = PARTS | {"spark": lambda folder: spark.spark(folder, options.data)}

    def rows(name: str) -> Iterator[Row]:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            np.savez(folder / "ml-100k", **sets.ml_100k(options.data))
            np.savez(folder / "ml-1m-pairs", **sets.ml_1m_pairs(options.data))
            yield from parts[name](folder)

    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    print_table(row for name in options.parts or parts for row in rows(name))


if __name__ == "__main__":
    main()
