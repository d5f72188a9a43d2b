"""Features for pairs of features, for tastes that depend on each other: English cartoons, but French documentaries.

Only pairs that occur in some item exist, so memory grows with the catalog and not with the square of the vocabulary.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, offsets, rank_in_group, row_ids, sparse

# Of an item with more features than this, the commonest are paired.
FEATURES_PAIRED = 16
MAX_PAIRS = 100_000


def _codes(matrix: Sparse, commonness: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Items and their pairs, each as first × width + second. A feature whose commonness is 0 is not paired."""
    item, feature = row_ids(matrix.indptr), matrix.indices
    order = np.lexsort((-commonness[feature], item))
    order = order[(rank_in_group(item[order]) < FEATURES_PAIRED) & (commonness[feature[order]] > 0)]
    item, feature = item[order], feature[order].astype(np.int64)
    for gap in range(1, FEATURES_PAIRED):
        together = item[gap:] == item[:-gap]
        a, b = feature[gap:][together], feature[:-gap][together]
        yield item[gap:][together], np.minimum(a, b) * matrix.shape[1] + np.maximum(a, b)


def commonest_pairs(matrix: Sparse, commonness: Floats) -> Ints:
    """The sorted codes of the `MAX_PAIRS` pairs that most items have. `matrix` is items × features."""
    codes, counts = np.unique(np.concatenate([codes for _, codes in _codes(matrix, commonness)]), return_counts=True)
    return np.sort(codes[np.argsort(-counts, kind="stable")[:MAX_PAIRS]])


def pair_features(matrix: Sparse, commonness: Floats, pairs: Ints) -> Sparse:
    """Items × pairs, with 1 where an item has both features of a pair."""
    item, codes = map(np.concatenate, zip(*_codes(matrix, commonness), strict=True))
    known = np.flatnonzero(np.isin(codes, pairs))
    known = known[np.lexsort((codes[known], item[known]))]
    indptr = offsets(np.bincount(item[known], minlength=matrix.shape[0]))
    return sparse(np.ones(len(known)), np.searchsorted(pairs, codes[known]), indptr, len(pairs))


def pair_names(names: Sequence[str], pairs: Ints) -> list[str]:
    return [f"{names[code // len(names)]} & {names[code % len(names)]}" for code in pairs.tolist()]
