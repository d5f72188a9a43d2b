"""What a file says about the dataset beyond its own rows: variants, first sales, and types and ids that do not fit."""

from collections.abc import Collection, Sequence
from itertools import compress, islice

import numpy as np
from sqlalchemy import Connection

from app.errors import Conflict
from app.event_types import FREE_SLOT, is_buying, is_refund
from app.formats.rows import ABSENT, InteractionRows, Kind, RecordRows, Report
from app.store import datasets, event_types, feeds, scans
from app.store.datasets import Dataset
from app.store.edit import Edit, batches
from app.values import DEFAULT_EVENT, RATING

# A file matches almost nothing if fewer than this share of the ids that could match do.
FEW_MATCHES = 0.05


def group_variants(edit: Edit, report: Report) -> None:
    """Sets `product_attribute` as a file of variants suggests, unless the dataset has one."""
    dataset, name = edit.dataset, report.product_attribute
    current, types = dataset.settings.product_attribute, dataset.attribute_types["items"]
    if name is None or name == current or types.get(name) in (None, "tags", "vector"):
        return
    if current is None:
        dataset.settings = dataset.settings.model_copy(update={"product_attribute": name})
        report.warnings.append(
            f"The file has variants, so product_attribute is now {name!r}, and a list has one variant of each product."
        )
    else:
        report.warnings.append(f"The file's variants share {name!r}, but product_attribute stays {current!r}.")


def _is_sale(event_type: str) -> bool:
    return event_type == DEFAULT_EVENT or (is_buying(event_type) and not is_refund(event_type))


def sold_at_last(connection: Connection, dataset: Dataset, rows: InteractionRows, report: Report) -> dict[str, int]:
    """By id, the positions of the items that these rows sell, and that are hidden for having only stock corrections."""
    if not dataset.items:
        return {}
    is_sale = np.array(list(map(_is_sale, rows.type.names)), bool)[rows.type.codes] & (rows.value > 0)
    if rows.price is not None:
        # A line with no customer and a price of 0 may be one more correction.
        is_sale &= (rows.user.codes != ABSENT) | (rows.price != 0)
    sales = np.bincount(rows.item.codes[is_sale], minlength=len(rows.item.names))
    sold = [key for key in compress(rows.item.names, sales.tolist()) if key not in report.non_products]
    return feeds.hidden_as_unsold(connection, dataset, sold)


def check_type_of_orders(
    connection: Connection, dataset: Dataset, rows: InteractionRows | RecordRows, report: Report
) -> None:
    """One export may have been loaded with `event_type`, and the next without. Its lines must not count twice."""
    if not isinstance(rows, InteractionRows) or not rows.order.names:
        return
    new = set(event_types.spelled_as_known(dataset.event_types, rows.type.names))
    old = set(dataset.event_types) - {RATING, FREE_SLOT}
    if not old or new & old or DEFAULT_EVENT not in new | old:
        return
    is_sale = np.array(list(map(_is_sale, rows.type.names)))[rows.type.codes]
    orders = {rows.order.names[code] for code in np.unique(rows.order.codes[is_sale]).tolist() if code != ABSENT}
    types = [dataset.event_types.index(name) for name in filter(_is_sale, old)]
    if orders and types and (twice := scans.first_line_of(connection, dataset, orders, types)):
        type_ = dataset.event_types[twice[1]]
        raise Conflict(
            f"The order {twice[0]!r} is stored with the type {type_!r}, and would count again under another. "
            f"Nothing was stored. Set event_type to {type_!r}, or delete the events of that type first."
        )
    report.warnings.append(
        f"These orders have the type {', '.join(sorted(new))}, and the stored events {', '.join(sorted(old))}. "
        "A line that is stored under two types counts twice: give every export the same event_type."
    )


def warn_of_other_ids(
    connection: Connection,
    name: str,
    kinds: Sequence[Kind],
    files: Sequence[tuple[InteractionRows | RecordRows, Report]],
) -> None:
    """Warns where a catalog and its events seem to be keyed differently. Earlier files count as stored."""
    dataset = datasets.find(connection, name) or Dataset(0, name)
    edit, earlier = Edit(connection, dataset), set[str]()
    has_rows, attributes = dataset.arrivals > 0, set(dataset.attribute_types["items"])
    for number, (kind, (rows, report)) in enumerate(zip(kinds, files, strict=True), 1):
        if kind == "users":
            continue
        known = max(dataset.items, len(earlier))
        if isinstance(rows, RecordRows):
            ids: Collection[str] = rows.attributes
            # A small file for a catalog that is described already is most likely its new arrivals.
            should_match = has_rows and (2 * len(ids) >= known or attributes <= {"title"})
            attributes |= rows.types.keys()
        else:
            ids, should_match, has_rows = rows.item.names, bool(attributes), True
        if should_match and len(ids) > 1 and (matched := _few_matches(edit, earlier, ids, known)) is not None:
            report.warnings.append(
                f"{f'Only {matched:,}' if matched else 'None'} of the file's {len(ids):,} item ids, such as "
                f"{', '.join(map(repr, islice(ids, 2)))}, match the {known:,} items that the dataset has. If they are "
                f"the same items under other ids, set {'id_column' if kind == 'items' else 'item_column'}."
            )
        if number < len(files):
            earlier.update(ids)


def _few_matches(edit: Edit, earlier: set[str], ids: Collection[str], known: int) -> int | None:
    """How many of the ids are known, or None as soon as that proves to be enough."""
    enough, matched = FEW_MATCHES * min(len(ids), known), 0
    for batch in batches(list(ids)):
        matched += len(earlier.intersection(batch).union(edit.find("items", batch)))
        if matched >= enough:
            return None
    return matched
