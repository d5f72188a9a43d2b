"""Keeps refunds and cancellations, in whatever order the exports of a shop are loaded."""

from collections import defaultdict
from dataclasses import replace
from math import inf

import numpy as np
from sqlalchemy import Connection

from app.event_types import is_buying, is_refund, type_key
from app.formats.options import ImportOptions
from app.formats.rows import Coded, InteractionRows, Refund, Report
from app.store import imports, interactions, refunds
from app.store.datasets import Dataset
from app.store.edit import Edit
from app.store.refunds import Remainder
from app.values import LATEST, as_time


def _purchases(types: list[str], event_type: str) -> list[int]:
    """The indices of the types that an order line may have."""
    return [
        index
        for index, name in enumerate(types)
        if (type_key(name) == type_key(event_type) or is_buying(name)) and not is_refund(name)
    ]


def _known(connection: Connection, dataset: Dataset, orders: list[str]) -> dict[tuple[str, int], list[Remainder]]:
    """The stored refunds of these orders, by the order and the digest of the item."""
    known = defaultdict(list)
    for order, item, remainder in refunds.of_orders(connection, dataset, orders):
        known[order, item].append(remainder)
    return known


def less_known_refunds(
    connection: Connection, dataset: Dataset, rows: InteractionRows, report: Report, options: ImportOptions
) -> InteractionRows:
    """The rows of a file, none of which is more than what earlier imports say is left of it."""
    if options.known_export is False or not (known := _known(connection, dataset, rows.order.names)):
        return rows
    orders = {order for order, _ in known}
    is_known = np.array([*(name in orders for name in rows.order.names), False])[rows.order.codes]
    is_purchase = np.isin(rows.type.codes, _purchases(rows.type.names, options.event_type)) & (rows.value > 0)
    value, price = rows.value.copy(), np.full(len(rows), np.nan) if rows.price is None else rows.price.copy()
    lowered = np.zeros(len(rows), bool)
    for row in np.flatnonzero(is_known & is_purchase).tolist():
        line = rows.order.names[rows.order.codes[row]], refunds.digest(dataset, rows.item.names[rows.item.codes[row]])
        for left in (each for each in known.get(line, ()) if each.holds_until >= report.latest):
            if left.value < value[row]:
                value[row], lowered[row] = left.value, True
            if value[row] and left.revenue is not None and round(value[row] * price[row] - left.revenue, 6) > 0:
                price[row], lowered[row] = left.revenue / value[row], True
    if not lowered.any():
        return rows
    report.warnings.append(
        f"{int(lowered.sum()):,} of the lines were refunded or cancelled, in whole or in part, as an earlier import "
        "says. They stay so."
    )
    return replace(rows, value=value, price=None if rows.price is None else price).where(~lowered | (value > 0))


def void_undone(edit: Edit, report: Report, event_type: str) -> list[Refund]:
    """Gives the value 0 to the stored purchases of which the file leaves nothing. Returns the refunds that are news.

    The purchases are replaced as any row is, and not deleted, so that undoing the import brings them back.
    """
    if not report.refunds:
        return []
    if found := _to_void(edit, report, event_type):
        *texts, times = zip(*found, strict=True)
        user, item, type_, order = map(Coded.of, texts)
        interactions.store(
            edit, InteractionRows(user, item, type_, order, np.zeros(len(found)), np.array(times, np.int64))
        )
        report.warnings.append(
            f"{len(found):,} stored purchases have since been refunded or cancelled, and now have the value 0."
        )
    voided = {(order, item) for _, item, _, order, _ in found}
    known = _known(edit.connection, edit.dataset, list({each.order for each in report.refunds}))
    return [
        each
        for each in report.refunds
        if (each.order, each.item) in voided
        or not any(_covers(old, each) for old in known.get((each.order, refunds.digest(edit.dataset, each.item)), ()))
    ]


def _covers(old: Remainder, new: Refund) -> bool:
    """Whether the new one adds nothing, as when each night's export has the same refunds again."""
    before, after = (inf if each.revenue is None else round(each.revenue, 6) for each in (old, new))
    return old.value <= new.value and before <= after and (old.holds_until == LATEST or new.holds_until < LATEST)


def _to_void(edit: Edit, report: Report, event_type: str) -> list[tuple[str | None, str, str, str, int]]:
    """The user, item, type, order and time of each such purchase."""
    names = edit.dataset.event_types
    lines = {(each.order, each.item): each for each in report.refunds if not each.value}
    newer = _arrivals_of_newer_exports(edit, report.latest)

    def is_paid_since(refund: Refund, arrival: int) -> bool:
        """Whether this file has the order as unpaid, and a newer one has stored it."""
        return refund.holds_until < report.latest and any(arrival in arrivals for arrivals in newer)

    orders, types = sorted({order for order, _ in lines}), _purchases(names, event_type)
    return [
        (user, item, names[type_], order, time)
        for user, item, type_, order, time, arrival in refunds.stored_lines(edit, orders, types)
        if (order, item) in lines and not is_paid_since(lines[order, item], arrival)
    ]


def _arrivals_of_newer_exports(edit: Edit, latest: int) -> list[range]:
    return [
        range(each.first_arrival, each.last_arrival + 1)
        for each in imports.recent(edit.connection, edit.dataset)
        if any((dates := own["understood"].get("dates")) and as_time(dates[1]) > latest for own in each.reports)
    ]
