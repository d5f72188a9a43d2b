"""Finds items by their marks, which are the short hashes that a cursor is made of."""

import numpy as np

from app.engine.arrays import Ints
from app.engine.data.catalog import Catalog
from app.engine.runtime.cache import DERIVED

# Up to so many of the newest items are compared one by one. Then the marks are sorted again.
MOST_UNSORTED = 1000


def items_marked(catalog: Catalog, marks: bytes) -> Ints:
    """The items that have any of these marks. An item's mark never changes."""
    wanted, every = np.frombuffer(marks, catalog.marks.dtype), catalog.marks
    kept = DERIVED.peek(catalog.origin, "marks")
    if kept is None or len(every) > len(kept[0]) + MOST_UNSORTED:
        order = np.argsort(every).astype(np.int32)
        DERIVED.put(catalog.origin, "marks", kept := (order, every[order]), order.nbytes + every.nbytes)
    order, ordered = kept
    runs = map(slice, ordered.searchsorted(wanted).tolist(), ordered.searchsorted(wanted, "right").tolist())
    newest = len(order) + np.flatnonzero(np.isin(every[len(order) :], wanted))
    found: Ints = np.concatenate([newest, *(order[run] for run in runs)])
    return found[found < len(every)]
