"""Every item's attributes as a vector, kept in step with the catalog."""

import threading

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, entries, grown, row_totals, sparse, with_rows
from app.engine.content.space import FeatureSpace
from app.engine.data.catalog import Catalog
from app.engine.similarity.vectors import DerivedVectors

# Encoding so many items takes a few milliseconds.
QUICK_EDITS = 50


class LiveVectors:
    """Only the items that have changed are encoded.

    A new price and a new item are written in place, so that they cost the same in any catalog. A request with an older
    catalog therefore sees an edit a moment early.
    """

    def __init__(self, space: FeatureSpace, vectors: Sparse, versions: Ints) -> None:
        self._space, self._vectors, self._versions = space, vectors, versions
        self._lock, self._is_own = threading.Lock(), False
        self._squares: Floats | None = None
        self._latest: tuple[Catalog, DerivedVectors] | None = None

    def is_quick(self, catalog: Catalog) -> bool:
        """Whether `of` has at most a few items to encode."""
        seen = self._latest and self._latest[0]
        return bool(seen and seen.origin is catalog.origin and abs(catalog.all_edits - seen.all_edits) <= QUICK_EDITS)

    def of(self, catalog: Catalog) -> DerivedVectors:
        if (latest := self._latest) and latest[0] is catalog:
            return latest[1]
        with self._lock:
            size, shared = len(catalog), min(len(self._versions), len(catalog))
            edited = np.flatnonzero(catalog.versions[:shared] > self._versions[:shared])
            if len(changed := np.append(edited, np.arange(shared, size))):
                self._encode(catalog, changed, len(edited))
            vectors = self._vectors
            if size < vectors.shape[0]:
                stop = vectors.indptr[size]
                vectors = sparse(
                    vectors.data[:stop], vectors.indices[:stop], vectors.indptr[: size + 1], vectors.shape[1]
                )
            self._latest = (catalog, derived := DerivedVectors(vectors, self._space.for_scoring))
            return derived

    def squares(self) -> Floats:
        """The squared length of each vector that `of` has given."""
        if self._squares is None:
            with self._lock:
                self._squares = row_totals(self._vectors, self._vectors.data**2)
        return self._squares

    def _encode(self, catalog: Catalog, changed: Ints, edited: int) -> None:
        """The first `edited` of the changed items have a vector already, and the others are new."""
        if not self._is_own:
            self._vectors, self._versions, self._is_own = self._vectors.copy(), self._versions.copy(), True
        old, size = self._vectors, max(len(catalog), len(self._versions))
        fresh = self._space.vectors([item.attributes for item in catalog.items.take(changed.tolist())], catalog.types)
        stale, cut = entries(old.indptr, changed[:edited])[0], fresh.indptr[edited]
        lengths = old.indptr[changed[:edited] + 1] - old.indptr[changed[:edited]]
        if np.array_equal(lengths, np.diff(fresh.indptr[: edited + 1])) and np.array_equal(
            old.indices[stale], fresh.indices[:cut]
        ):
            old.data[stale] = fresh.data[:cut]
            added = (fresh.data[cut:], fresh.indices[cut:], old.nnz + fresh.indptr[edited + 1 :] - cut)
            data, indices, indptr = map(_extended, (old.data, old.indices, old.indptr), added)
            self._vectors = sparse(data, indices, indptr, old.shape[1])
        else:
            self._vectors = with_rows(old, size, changed, fresh)
        self._versions = grown(self._versions, size)
        self._versions[changed] = catalog.versions[changed]
        if self._squares is not None:
            self._squares = grown(self._squares, size)
            self._squares[changed] = row_totals(fresh, fresh.data**2)


def _extended(array: np.ndarray, added: np.ndarray) -> np.ndarray:
    (longer := grown(array, len(array) + len(added)))[len(array) :] = added
    return longer
