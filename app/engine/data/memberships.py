"""Which items have which values of one attribute, as a matrix. It is built on first use, and follows edits."""

from dataclasses import dataclass, field
from itertools import chain
from zlib import crc32

import numpy as np

from app.engine.arrays import Floats, Sparse, offsets, sparse, with_rows
from app.engine.data.catalog import Catalog, Item
from app.engine.data.persistent import LayeredMap, PagedList
from app.engine.runtime.cache import DERIVED

# The types of attribute that sort items into groups.
GROUPING_TYPES = ("category", "tags", "id")


@dataclass(frozen=True)
class Memberships:
    name: str
    items: PagedList[Item] = field(default_factory=PagedList)
    # Items × values. A value keeps its column when its last item goes.
    matrix: Sparse = field(default_factory=lambda: sparse(np.zeros(0, np.float32), [], [0], 0))
    values: PagedList[str] = field(default_factory=PagedList)
    index: LayeredMap[str, int] = field(default_factory=LayeredMap)
    # A hash of each value, to break ties by. The order of the columns depends on the edits that a process has seen.
    hashes: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def bytes(self) -> int:
        return int(4 * len(self.items) + 8 * self.matrix.nnz + 120 * len(self.values))

    def following(self, items: PagedList[Item]) -> "Memberships":
        """Those of a later or an earlier list of items. Only the items that differ are read."""
        positions = [position for position in self.items.differences(items) if position < len(items)]
        given = (item.attributes.get(self.name) for item in items.take(positions))
        rows = [value if isinstance(value, list) else () if value is None else (value,) for value in given]
        held = list(chain.from_iterable(rows))
        columns = {value: self.index.get(value, -1) for value in dict.fromkeys(held)}
        new = {value: k for k, value in enumerate((v for v, at in columns.items() if at < 0), len(self.values))}
        columns, width, old = columns | new, len(self.values) + len(new), self.matrix
        fresh = sparse(np.ones(len(held), np.float32), [columns[v] for v in held], offsets([*map(len, rows)]), width)
        if len(positions) < len(items):
            widened = sparse(old.data, old.indices, old.indptr, width)
            fresh = with_rows(widened, len(items), np.array(positions, np.int64), fresh)
        values = self.values.updated((column, value) for value, column in new.items())
        hashes = np.append(self.hashes, [crc32(value.encode()) for value in new])
        return Memberships(self.name, items, fresh, values, self.index.updated(new), hashes)


def memberships(catalog: Catalog, name: str) -> Memberships:
    """For an attribute of one of `GROUPING_TYPES`. The catalogs of one lineage share it, as they do a column."""
    key = ("memberships", name, catalog.types[name])
    found: Memberships = DERIVED.peek(catalog.lineage, key) or Memberships(name)
    if found.items is not catalog.items:
        found = found.following(catalog.items)
        DERIVED.put(catalog.lineage, key, found, found.bytes)
    return found
