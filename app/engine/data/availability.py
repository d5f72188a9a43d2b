"""Which items may be listed at a given time."""

import numpy as np

from app.engine.arrays import Mask
from app.engine.data.catalog import WIDE_CATALOG, Catalog
from app.engine.runtime.cache import DERIVED
from app.values import EARLIEST, LATEST


def available_at(catalog: Catalog, lifetime: int | None, moment: int) -> Mask:
    """The caller must not change the array. In a wide catalog it is kept until an item next comes or goes."""
    if not catalog.scheduled and lifetime is None:
        return catalog.listable
    is_wide = len(catalog) > WIDE_CATALOG
    if is_wide and (kept := DERIVED.peek(catalog, ("available", lifetime))) and kept[0] <= moment < kept[1]:
        return np.asarray(kept[2])
    closes = catalog.closes if lifetime is None else np.minimum(catalog.closes, catalog.published + lifetime)
    available = (catalog.opens <= moment) & (moment < closes)
    if is_wide:
        since = max(int(times.max(where=times <= moment, initial=EARLIEST)) for times in (catalog.opens, closes))
        until = min(int(times.min(where=times > moment, initial=LATEST)) for times in (catalog.opens, closes))
        DERIVED.put(catalog, ("available", lifetime), (since, until, available), len(available))
    return np.asarray(available)
