"""The types of a dataset's attributes: who may set one, and how the limit on their number is kept."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import false, select

from app.engine.data.columns import OWN_FIELDS
from app.engine.data.filter_syntax import attributes_in
from app.errors import Forbidden, Invalid
from app.formats.attributes import convert, infer_type
from app.store import journal, models, scans
from app.store.datasets import Dataset
from app.store.edit import TABLES, Edit
from app.store.records import write_attributes
from app.values import Attributes, AttributeType, Side

MAX_ATTRIBUTES = 2000
SETTING = {"items": "item_attributes", "users": "user_attributes"}
Types = Mapping[str, AttributeType]


def typed(edit: Edit, side: Side, attributes: Attributes, replacing: str | None = None) -> Attributes:
    """Converts attributes as they were sent to their stored form. A new attribute takes the type of its first value.

    `replacing` is the id of a record that will lose all of the attributes that it has now.
    """
    known, types, stored = edit.dataset.attribute_types[side], {}, dict.fromkeys(attributes)
    for name, value in attributes.items():
        # As in a file, blank is absent.
        if value in (None, "", []):
            continue
        try:
            types[name] = known.get(name) or infer_type(name, value)
            if isinstance(value, int | float) and value not in (0, 1) and _may_widen(edit.dataset, side, name):
                types[name] = "number"
            stored[name] = convert(value, types[name])
        except ValueError as error:
            remedy = f" Its type is {known.get(name)}; {SETTING[side]} in the settings can change that."
            raise Invalid(f"attributes.{name}: {error}.{remedy if name in known else ''}") from None
    _set_types(edit, side, types, replacing)
    return stored


def _may_widen(dataset: Dataset, side: Side, name: str) -> bool:
    """Whether an attribute that has so far held only 0 and 1, such as stock, may become a number."""
    return dataset.attribute_types[side].get(name) == "flag" and name not in dataset.declared_attributes[side]


def adopt(edit: Edit, side: Side, types: Types, may_retype: bool) -> None:
    """Gives attributes the types of a file's columns. Changing an existing type is refused unless `may_retype`."""
    known = edit.dataset.attribute_types[side]
    for name, type_ in {} if may_retype else types.items():
        if known.get(name, type_) != type_ and not (type_ == "number" and _may_widen(edit.dataset, side, name)):
            raise Forbidden(
                f"{name!r} is of type {known[name]}, and this file would make it {type_}. Changing a type needs a key "
                f"with the scope 'admin'. Nothing was stored."
            )
    _set_types(edit, side, types)


def declare(edit: Edit, side: Side, types: Mapping[str, AttributeType | None]) -> None:
    """Sets types from the settings. They are kept even while no record has the attribute, until None takes one back."""
    declared = edit.dataset.declared_attributes
    declared[side] = sorted(name for name in {*declared[side], *types} if types.get(name, True))
    _set_types(edit, side, {name: type_ for name, type_ in types.items() if type_})


def _set_types(edit: Edit, side: Side, types: Types, replacing: str | None = None) -> None:
    """Sets these types and converts the stored values. One that cannot be converted fails the whole change."""
    known = edit.dataset.attribute_types[side]
    changed = {name: type_ for name, type_ in types.items() if known.get(name, type_) != type_}
    for name, type_ in changed.items():
        for owner, text in _filters(edit.dataset) if side == "items" else ():
            if (known[name], type_) != ("flag", "number") and name in attributes_in(text):
                raise Invalid(f"{name!r} cannot change its type while {owner} filters on it. Take that filter away.")
    for name in (types.keys() & OWN_FIELDS.keys()) - known.keys() if side == "items" else ():
        for owner, text in _filters(edit.dataset):
            if OWN_FIELDS[name][1] == "time" and name in attributes_in(text):
                raise Invalid(
                    f"An attribute named {name!r} would take the place of the item's own, which {owner} filters on. "
                    "Send it beside `attributes`, or give it another name."
                )
    known.update(types)
    if len(known) > MAX_ATTRIBUTES:
        _make_room(edit, side, types.keys(), replacing)
    if changed:
        _convert_stored(edit, side, changed)


def _convert_stored(edit: Edit, side: Side, types: Types) -> None:
    """One batch of records is held at a time. A refusal undoes the earlier batches with the transaction."""
    positions = [position for position, _, attributes, _ in _records(edit, side) if types.keys() & attributes.keys()]
    for batch in scans.chosen(edit.connection, edit.dataset, side, positions):
        write_attributes(edit, side, {row.position: converted(row.key, row.attributes, types) for row in batch})


def converted(key: str, attributes: Attributes, types: Types) -> Attributes:
    values = dict(attributes)
    for name in types.keys() & attributes.keys():
        try:
            values[name] = convert(attributes[name], types[name])
        except ValueError as error:
            raise Invalid(f"{name!r} cannot become {types[name]}, because of {key!r}: {error}.") from None
    return values


def retype_back(edit: Edit, side: Side, name: str, type_: AttributeType, write: int) -> None:
    """Gives an attribute the type that it had before this `write`, unless a filter or a later value rules that out."""
    known = edit.dataset.attribute_types[side]
    if side == "items" and any(name in attributes_in(text) for _, text in _filters(edit.dataset)):
        return
    positions = [position for position, _, attributes, _ in _records(edit, side) if name in attributes]

    def earlier_forms() -> Iterator[dict[int, Attributes]]:
        for batch in scans.chosen(edit.connection, edit.dataset, side, positions):
            entries = journal.records(edit.connection, edit.dataset, side, write, [row.position for row in batch])
            forms = {}
            for row in batch:
                old = entries[row.position].attributes if row.position in entries else {}
                # A conversion may have lost something, such as the zeros of "007".
                is_same = name in old and converted(row.key, old, {name: known[name]})[name] == row.attributes[name]
                source = row.attributes | {name: old[name]} if is_same else row.attributes
                forms[row.position] = converted(row.key, source, {name: type_})
            yield forms

    try:
        for _ in earlier_forms():
            pass
    except Invalid:
        return
    for forms in earlier_forms():
        write_attributes(edit, side, forms)
    known[name] = type_


def drop_unused(edit: Edit, side: Side, names: Collection[str]) -> None:
    """Forgets the types of those of these attributes that no record has and nothing in the configuration names."""
    known = edit.dataset.attribute_types[side]
    unused = (known.keys() & names) - configured(edit, side)
    for _, _, attributes, _ in _records(edit, side) if unused else ():
        unused.difference_update(attributes)
    for name in unused:
        del known[name]


def _make_room(edit: Edit, side: Side, wanted: Collection[str], replacing: str | None) -> None:
    """Frees room for `wanted` by dropping unused attributes, and then those that only deleted items have."""
    known, needed, of_deleted = edit.dataset.attribute_types[side], {*wanted, *configured(edit, side)}, {}
    if len(needed & known.keys()) <= MAX_ATTRIBUTES:
        for position, key, attributes, deleted in _records(edit, side):
            if not attributes or key == replacing:
                continue
            if deleted:
                of_deleted[position] = attributes
            else:
                needed.update(attributes)
    if len(needed & known.keys()) > MAX_ATTRIBUTES:
        raise Invalid(f"The {side} of a dataset have at most {MAX_ATTRIBUTES} different attributes. Use tags.")
    if len((with_deleted := needed.union(*of_deleted.values())) & known.keys()) <= MAX_ATTRIBUTES:
        needed = with_deleted
    for name in known.keys() - needed:
        del known[name]
    trimmed = {
        position: {name: value for name, value in attributes.items() if name in needed}
        for position, attributes in of_deleted.items()
        if not attributes.keys() <= needed
    }
    write_attributes(edit, side, trimmed)


def _records(edit: Edit, side: Side) -> Iterator[Any]:
    """Yields each record's position, id and attributes, and whether it is a deleted item."""
    columns = TABLES[side].c
    query = select(columns.position, columns.key, columns.attributes, columns.get("deleted", false()))
    with edit.connection.execute(
        query.where(columns.dataset == edit.dataset.id).execution_options(yield_per=1000)
    ) as rows:
        yield from rows


def _filters(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Yields each stored filter as a description of where it is set, and its text."""
    yield "the dataset", dataset.settings.filter or ""
    for place, options in dataset.stored_options():
        for part in (options, *options.get("boosts", ())):
            yield place, part.get("filter", "")


def configured(edit: Edit, side: Side) -> set[str]:
    """The attributes that the settings, a scenario or a model names."""
    dataset = edit.dataset
    names = set(dataset.declared_attributes[side])
    for row in models.every(edit.connection, dataset).values():
        if (params := row.definition.params).get("direction", "items") == side:
            names.update(params.get("attributes") or (), params.get("weights", ()))
    if side == "items":
        names.update(dataset.settings.public_attributes or (), *(attributes_in(text) for _, text in _filters(dataset)))
        names.update(filter(None, [dataset.settings.product_attribute]))
        for _, options in dataset.stored_options():
            names.update(options.get("fields", ()), options.get("max_per", ()))
    return names
