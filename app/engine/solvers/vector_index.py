"""Finds the vectors that point most nearly as a query does, by an inverted file (Jégou, Douze and Schmid, 2011).

The vectors are clustered by k-means, and a search reads only the closest clusters. Unlike a graph index it is plain
arrays, which workers share through one mapped file, and it passes over ineligible items at no loss of recall.
"""

import numpy as np

from app.engine.arrays import Arrays, Floats, Ints, Mask, offsets
from app.engine.data.leaders import taken
from app.engine.kernels.features import EMBEDDING_WIDTH
from app.engine.kernels.retrieval import take_nearest

# A search scores about this many items. With under twice as many in all there is one cluster, and it is exact.
SCORED = 3000
CLUSTER_SIZE, MOST_CLUSTERS = 200, 1024
ROUNDS, SAMPLED_FOR_EACH_CLUSTER, ASSIGNED_AT_ONCE = 6, 40, 20_000


def _nearest_centers(vectors: Floats, items: Ints, centers: Floats) -> Ints:
    parts = np.array_split(items, len(items) // ASSIGNED_AT_ONCE + 1)
    return np.concatenate([(vectors[part] @ centers.T).argmax(axis=1) for part in parts])


def build_index(vectors: Floats, items: Ints) -> dict[str, np.ndarray]:
    """Indexes these rows of a table of vectors of length 1, with `EMBEDDING_WIDTH` components."""
    assert vectors.shape[1] == EMBEDDING_WIDTH
    random, count = np.random.default_rng(0), min(len(items) // CLUSTER_SIZE, MOST_CLUSTERS)
    centers, clusters = np.zeros((1, vectors.shape[1]), np.float32), np.zeros(len(items), int)
    if len(items) > 2 * SCORED:
        sample = random.permutation(items)[: SAMPLED_FOR_EACH_CLUSTER * count]
        centers = vectors[sample[:count]]
        for _ in range(ROUNDS):
            sums = centers * np.float32(1e-3)
            np.add.at(sums, _nearest_centers(vectors, sample, centers), vectors[sample])
            centers = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        clusters = _nearest_centers(vectors, items, centers)
    members = items[np.argsort(clusters, kind="stable")].astype(np.int32)
    parts = np.array_split(members, len(members) // ASSIGNED_AT_ONCE + 1)
    # A byte for each component is enough to choose candidates, whose features are then worked out exactly.
    scale = 127 / max(max(float(np.abs(vectors[part]).max(initial=0)) for part in parts), 1e-9)
    return {
        "index.centers": centers,
        "index.starts": offsets(np.bincount(clusters, minlength=len(centers))).astype(np.int32),
        "index.members": members,
        "index.codes": np.concatenate([np.rint(vectors[part] * scale).astype(np.int8) for part in parts]),
    }


class VectorIndex:
    def __init__(self, arrays: Arrays) -> None:
        self._centers = np.rint(127 * arrays["index.centers"]).astype(np.int8)
        self._lists = [arrays[f"index.{name}"] for name in ("starts", "members", "codes")]

    def take(self, query: Floats, k: int, eligible: Mask) -> Ints:
        """About the k eligible items that are closest to a table's one row, in no order. It makes them ineligible."""
        closeness = np.empty(len(self._centers), np.float32)
        return taken(take_nearest, k, eligible, self._centers, *self._lists, query, closeness, max(SCORED, 10 * k))
