"""Which of some well-known items are described much as another item is, even one that is newer than the model."""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, entries, packed, row_ids, top, totals, unpacked
from app.engine.content.space import FeatureSpace, SpaceParams
from app.engine.data.catalog import AttributeTypes, Catalog
from app.engine.fitting import FitContext, Fitted

# Two items begin to be look-alikes at the first cosine, and are fully so at the second.
LIKENESS_COSINES = (0.3, 0.7)
FEATURES_AT_ONCE = 1 << 21


def _descriptive(types: AttributeTypes) -> AttributeTypes:
    """A price or a date does not say what kind of thing an item is."""
    return {name: type_ for name, type_ in types.items() if type_ in ("text", "category", "tags")}


class LookAlikes:
    def __init__(self, fitted: Fitted) -> None:
        self._space, self._items = FeatureSpace(SpaceParams(), fitted), fitted.arrays["items"]
        # Features × the known items.
        self._columns = unpacked("columns", fitted.arrays)

    @staticmethod
    def fit(catalog: Catalog, items: Ints, context: FitContext, only_text: bool = False) -> Fitted | None:
        """Knows these items, which are in order. None if nothing describes them."""
        records, types = [catalog.items[item].attributes for item in items.tolist()], _descriptive(catalog.types)
        types = {name: type_ for name, type_ in types.items() if type_ == "text" or not only_text}
        if not types or not (space := FeatureSpace.fit(SpaceParams(), records, types, context)).df.any():
            return None
        columns = packed("columns", space.vectors(records, types).astype(np.float32).T.tocsr())
        return Fitted({**space.fitted.arrays, **columns, "items": items}, space.fitted.metadata)

    def likeness(self, pairs: Sparse) -> Floats:
        """From 0 to 1 for each entry of an items × items matrix. It is 0 unless both items are known."""
        places, vectors = np.full(pairs.shape[0], -1, np.int32), self._columns.T.tocsr()
        places[self._items] = np.arange(len(self._items))
        these, those = places[row_ids(pairs.indptr)], places[pairs.indices]
        known, result = np.flatnonzero((these >= 0) & (those >= 0)), np.zeros(pairs.nnz, np.float32)
        for part in np.array_split(known, 1 + len(known) * vectors.nnz // len(self._items) // FEATURES_AT_ONCE):
            cosines = vectors[these[part]].multiply(vectors[those[part]]).sum(axis=1)
            result[part] = np.interp(cosines, LIKENESS_COSINES, (0, 1))
        return result

    def nearest(self, catalog: Catalog, items: Ints, k: int) -> list[tuple[Ints, Floats]]:
        """For each item as it is described now, its k closest other known items and their cosines."""
        records = [catalog.items[item].attributes for item in items.tolist()]
        vectors, columns, found = self._space.vectors(records, _descriptive(catalog.types)), self._columns, []
        for item, own in zip(items, map(slice, vectors.indptr, vectors.indptr[1:]), strict=True):
            positions, feature = entries(columns.indptr, vectors.indices[own])
            cosines = totals(columns.indices[positions], columns.data[positions] * vectors.data[own][feature], 0)
            close = np.flatnonzero(cosines >= LIKENESS_COSINES[0])
            best = top(cosines, close[self._items[close] != item], k)
            found.append((self._items[best], cosines[best]))
        return found
