"""What a file says about the dataset beyond its own rows: variants, and ids that do not fit."""

from collections.abc import Collection, Sequence
from itertools import islice

from sqlalchemy import Connection

from app.formats.rows import InteractionRows, Kind, RecordRows, Report
from app.store import datasets
from app.store.datasets import Dataset
from app.store.edit import Edit, batches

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
