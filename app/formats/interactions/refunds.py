"""Takes what was refunded or cancelled off the lines of an export of orders."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from app.formats.cells.base import Column
from app.formats.cells.numbers import NumberReader
from app.formats.known.description import Undone
from app.formats.rows import ABSENT, InteractionRows, Refund, Report
from app.values import EARLIEST, LATEST, now

_AMOUNTS = ("refunded", "total", "shipping", "subtotal")
# A refund of this share of the goods is one of all of them, but for rounding.
WHOLE = 0.9999


class RefundReader:
    """`columns` has those of `PartialRefunds` that the file has, by their fields' names."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._readers = {name: NumberReader(columns[name]) for name in _AMOUNTS if name in columns}
        self._is_net = "net_quantity" in columns
        self._undone: list[pl.Series] = []
        self._amounts = [pl.DataFrame(schema={"order": pl.String, **dict.fromkeys(_AMOUNTS, pl.Float64)})]

    def add(self, rows: pl.DataFrame) -> None:
        """Takes each batch of sound rows, in order."""
        if "undone" not in rows:
            return
        self._undone.append(rows["undone"])
        if "refunded" in self._readers and len(own := rows.filter(pl.col("refunded").str.contains("[1-9]"))):
            amounts = {name: reader.read(own[name]).abs() for name, reader in self._readers.items()}
            absent = pl.lit(None, pl.Float64)
            self._amounts.append(own.select("order", **{name: amounts.get(name, absent) for name in _AMOUNTS}))

    def net(self, rows: InteractionRows, report: Report) -> InteractionRows:
        """The rows without undone lines, and with lower prices in partly refunded orders. Sets `report.refunds`."""
        report.latest = int(np.clip(rows.time.max(), EARLIEST, now()))
        amounts = pl.concat(self._amounts).drop_nulls(["order", "refunded"]).group_by("order").max()
        if not self._undone or not ((undone := pl.concat(self._undone)).max() or len(amounts)):
            return rows
        lines = pl.DataFrame(
            {
                "order": pl.Series([*rows.order.names, None], dtype=pl.String).gather(rows.order.codes),
                "item": pl.Series(rows.item.names).gather(rows.item.codes),
                "value": rows.value,
                "price": pl.Series(np.full(len(rows), np.nan) if rows.price is None else rows.price, nan_to_null=True),
                "undone": undone,
            }
        )
        lines = self._less_amounts(lines.join(amounts, "order", "left", maintain_order="left"))
        report.refunds = _refunds(lines.filter(rows.order.codes != ABSENT), report.latest)
        is_kept = (lines["undone"] == Undone.NO).to_numpy()
        if count := len(rows) - int(is_kept.sum()):
            report.read -= count
            report.understood["undone"] = count
        if partly := lines.filter(is_kept, pl.col("refunded").is_not_null())["order"].n_unique():
            report.understood["partly_refunded"] = partly
        prices = None if rows.price is None else lines["price"].fill_null(np.nan).to_numpy(writable=True)
        return replace(rows, price=prices).where(is_kept)

    def _less_amounts(self, lines: pl.DataFrame) -> pl.DataFrame:
        """An export does not say which line an amount was for, so all lines of its order lose the same share."""
        refunded, shipping, undone = pl.col("refunded"), pl.col("shipping").fill_null(0), pl.col("undone")
        of_lines = (pl.col("value") * pl.col("price")).filter(undone == Undone.NO).sum().over("order")
        paid = pl.coalesce(pl.col("total") - shipping, "subtotal", None if self._is_net else of_lines)
        share = pl.when((paid > 0) & (refunded != shipping)).then(refunded / paid)
        # Where the quantities are net of returns, part of the amount has come off the lines already.
        before = pl.coalesce("subtotal", paid) if self._is_net else of_lines
        factor = pl.when(of_lines > 0).then(before * (1 - share) / of_lines).clip(0, 1).fill_null(1)
        return lines.with_columns(
            price=pl.col("price") * factor, undone=pl.when(share >= WHOLE).then(Undone.REFUNDED).otherwise(undone)
        )


def _refunds(lines: pl.DataFrame, latest: int) -> list[Refund]:
    """One for each item of an order that something has come off."""
    undone, price = pl.col("undone"), pl.col("price")
    value = pl.when(undone == Undone.NO).then("value").otherwise(0)
    items = (
        lines.filter(((undone != Undone.NO) | pl.col("refunded").is_not_null()).any().over("order"))
        .group_by("order", "item", maintain_order=True)
        .agg(
            value=value.sum(),
            revenue=pl.when(price.is_not_null().any()).then((value * price).sum()),
            undone=undone.max(),
            is_refunded=pl.col("refunded").is_not_null().any(),
        )
        .filter((undone != Undone.NO) | pl.col("is_refunded"), pl.col("value") >= 0)
    )
    holds_until = {Undone.UNPAID: latest - 1, Undone.CANCELLED: latest}
    return [
        Refund(order, item, left, revenue, holds_until.get(how, LATEST))
        for order, item, left, revenue, how, _ in items.iter_rows()
    ]
