"""A dataset's list of the types of event. Each stored row holds an index into it."""

from collections.abc import Sequence

from sqlalchemy import select

from app.errors import Invalid
from app.event_types import FREE_SLOT, type_key
from app.store.edit import Edit
from app.store.tables import interactions
from app.values import RATING

MAX_EVENT_TYPES = 1000
_TOO_MANY = f"A dataset has at most {MAX_EVENT_TYPES} types of event. Are these ids rather than types?"


def spelled_as_known(known: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each name in the spelling that the dataset has for it, or else in the first of these."""
    if set(known).issuperset(names):
        return list(names)
    if len(names) > 10 * MAX_EVENT_TYPES:
        raise Invalid(_TOO_MANY)
    # Only `rating` itself is a rating, since those are checked before they get here.
    spellings = {type_key(name): name for name in reversed([*known, *names]) if name != RATING}
    return [name if name in known else spellings[type_key(name)] for name in names]


def register(edit: Edit, names: Sequence[str]) -> list[str]:
    """Gives each of these distinct names an index, and returns those that are new."""
    known = edit.dataset.event_types
    if not (new := [name for name in names if name not in known]):
        return []
    if len(known) - known.count(FREE_SLOT) + len(new) > MAX_EVENT_TYPES:
        free_unused(edit, but=names)
    if len(known) - known.count(FREE_SLOT) + len(new) > MAX_EVENT_TYPES:
        raise Invalid(_TOO_MANY)
    for name in new:
        if FREE_SLOT in known:
            known[known.index(FREE_SLOT)] = name
        else:
            known.append(name)
    return new


def free_unused(edit: Edit, but: Sequence[str] = ()) -> None:
    """Forgets the types that no stored row has. If any row has ever been removed, this reads them all."""
    dataset = edit.dataset
    if dataset.row_edits == dataset.arrivals:
        return
    used = set(
        edit.connection.scalars(select(interactions.c.type).distinct().where(interactions.c.dataset == dataset.id))
    )
    dataset.event_types[:] = [
        name if index in used or name == RATING or name in but else FREE_SLOT
        for index, name in enumerate(dataset.event_types)
    ]
