"""Measures `bought-together` and `cart` on online-retail, beside association rules.

python -m benchmarks.baskets ONLINE_RETAIL_FOLDER
"""

import random
import statistics
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from benchmarks.common import Dataset, serving, with_interval
from benchmarks.tasks import RETAIL_CUT

LEAST_ITEMS, N = 5, 10
# For each scenario: how many of an order's items are given, and the ways to combine their rules.
SCENARIOS: dict[str, tuple[int, dict[str, np.ufunc]]] = {
    "bought-together": (1, {"confidence": np.add}),
    "cart": (3, {"the sum of confidences": np.add, "the largest confidence": np.maximum}),
}


class Rules:
    """The confidence of a → b is the share of the orders with a that also hold b."""

    def __init__(self, lines: pl.DataFrame) -> None:
        self.keys, item = np.unique(lines["item_id"].to_list(), return_inverse=True)
        order = np.unique(lines["order_id"].to_list(), return_inverse=True)[1]
        orders = coo_array((np.ones(len(lines)), (order, item))).tocsr()
        shared = (orders.T @ orders).toarray()
        self.confidence = shared / shared.diagonal()[:, None]
        self.index = {key: place for place, key in enumerate(self.keys.tolist())}

    def top(self, given: Sequence[str], combine: np.ufunc) -> list[str]:
        known = [self.index[key] for key in given if key in self.index]
        scores = combine.reduce(self.confidence[known], initial=0)
        scores[known] = 0
        best = np.argsort(-scores, kind="stable")[:N]
        return list(self.keys[best[scores[best] > 0]])


def read_lines(folder: Path) -> pl.DataFrame:
    """The invoice lines that are no return, with or without a customer, and one for each order and item."""
    lines = pl.read_csv(folder / "online_retail.csv.gz", infer_schema=False)
    time = pl.col("InvoiceDate").str.to_datetime().dt.epoch("s")
    return (
        lines.filter(pl.col("Quantity").cast(pl.Int64) > 0)
        .select(user_id="CustomerID", item_id="StockCode", timestamp=time, order_id="InvoiceNo", title="Description")
        .unique(["order_id", "item_id"], keep="first", maintain_order=True)
    )


def recalls(top: Callable[[tuple[str, ...]], list[str]], orders: Sequence[Sequence[str]], size: int) -> list[float]:
    """Of the rest of each order. One item is given as each in turn, and several as the first of the order."""
    top, values = cache(top), []
    for order in orders:
        starts = range(len(order)) if size == 1 else [0]
        hits = (len(set(top(tuple(order[start : start + size]))).intersection(order)) for start in starts)
        values.append(statistics.fmean(hits) / (len(order) - size))
    return values


def main(folder: Path) -> None:
    lines = read_lines(folder)
    training, held = lines.filter(pl.col("timestamp") < RETAIL_CUT), lines.filter(pl.col("timestamp") >= RETAIL_CUT)
    orders = held.group_by("order_id", maintain_order=True).agg("item_id")["item_id"].to_list()
    shuffled = random.Random(0).sample
    orders = [shuffled(order, len(order)) for order in orders if len(order) >= LEAST_ITEMS]
    titles = training.group_by("item_id", maintain_order=True).agg(pl.col("title").drop_nulls().mode().min())
    rules = Rules(training)
    with serving() as client:
        data, events = Dataset(client, "shop"), training.drop("title").with_columns(type=pl.lit("purchase"))
        data.load("items", titles.columns, titles.iter_rows())
        data.load("events", events.columns, events.iter_rows())
        data.define("together", "together")

        def ours(scenario: str, given: Sequence[str]) -> list[str]:
            if scenario == "cart":
                return data.top(scenario=scenario, n=N, history=[{"item": key} for key in given])
            # An item that was first sold after the cut is not in the catalog, and counts as a miss for both.
            return data.top(scenario=scenario, n=N, item=given[0]) if given[0] in rules.index else []

        for scenario, (size, ways) in SCENARIOS.items():
            own = recalls(partial(ours, scenario), orders, size)
            print(f"{scenario}, {len(orders)} orders: recall@{N} {with_interval(own)}")
            for name, combine in ways.items():
                theirs = recalls(partial(rules.top, combine=combine), orders, size)
                print(f"  rules by {name}: {with_interval(theirs)}; ratio {sum(own) / sum(theirs):.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
