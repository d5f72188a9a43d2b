"""Each vector's nearest others, by the weights of a neighborhood model."""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, Sparse, offsets, ratio, sparse, top, with_values
from app.engine.cluster import blocks, joined_columns, spread
from app.engine.kernels.neighbors import BINS, FORMS, nearest_rows
from app.engine.similarity.measures import measure
from app.engine.similarity.similarities import Similarities
from app.engine.similarity.vectors import Pairs, Vectors

# Comparisons are made this many at a time, so that nothing ever holds a whole square matrix.
CELLS_AT_ONCE = 1 << 20
# The other measures, and those of plug-ins, are worked out by numpy in blocks of rows.
COMPILED_MEASURES = ("dot", "cosine", "adjusted-cosine", "jaccard", "dice", "pearson")
# For some queries: how many neighbors each has, and the neighbors, their weights and their overlaps.
Found = tuple[Ints, Ints, Floats, Floats]


@dataclass(frozen=True)
class NeighborWeighting:
    """How a neighborhood model turns a measure into weights."""

    measure: str
    min_overlap: int
    shrinkage: float

    def _weights(self, pairs: Pairs) -> Floats:
        weights = measure(self.measure).weights(pairs)
        return weights * ratio(pairs.overlap, pairs.overlap + self.shrinkage) if self.shrinkage else weights

    def similarities(self, query: Sparse, others: Vectors) -> Similarities:
        """The weight of one vector (1 × width) with each of `others`."""
        pairs = Pairs(query, others)
        return Similarities(self.measure, self._weights(pairs)[0], pairs.overlap[0], self.min_overlap)

    def own_weights(self, vectors: Vectors) -> Floats:
        """The weight of each row with itself, or 0 where that is undefined or the row is too short."""
        parts = []
        for start in range(0, len(vectors), 100):
            block = vectors.beside(vectors.rows[start : start + 100])
            parts.append(np.nan_to_num(np.diagonal(self._weights(Pairs(block.rows, block)))))
        return np.concatenate(parts) * (vectors.sizes >= self.min_overlap)

    def is_compiled_for(self, vectors: Vectors) -> bool:
        return self.measure in COMPILED_MEASURES and vectors.rows.nnz > 0

    def nearest(self, vectors: Vectors, k: int | None) -> tuple[Sparse, Floats]:
        """Each row's k heaviest other rows of positive weight, or all of them if k is None.

        Returns a rows × rows matrix with each row's entries heaviest first, and the overlap of each entry.
        """
        size, usable = len(vectors), np.ones(len(vectors), bool)
        if self.is_compiled_for(vectors):
            compared = vectors.adjusted if self.measure == "adjusted-cosine" else vectors
            rows, sizes = compared.rows, self._sizes(compared)
            # An upper bound on the number of others with which each row shares a column.
            column_sizes = np.diff(compared.columns.indptr).astype(np.float32)
            most_compared = np.concatenate(
                [with_values(block, np.ones(block.nnz, np.float32)) @ column_sizes for block in blocks(rows)]
            )

            def part(start: int, stop: int) -> Found:
                queries = (rows.indptr[start : stop + 1], rows.indices, rows.data, sizes[start:stop], start)
                room = int(np.minimum(most_compared[start:stop] * 1.01, k or size).sum(dtype=np.float64)) + 1
                return self._by_kernel(queries, compared, usable, k or size, room)

            counts, neighbors, weights, overlaps = joined_columns(spread(most_compared.astype(np.float64) + 1000, part))
        else:
            step = max(1, CELLS_AT_ONCE // max(size, 1))

            def in_steps(first: int, stop: int) -> list[Found]:
                return [
                    self._by_blocks(vectors.rows[start : min(start + step, stop)], start, vectors, usable, k or size)
                    for start in range(first, stop, step)
                ]

            parts = (found for steps in spread(vectors.sizes + 10, in_steps, on_threads=False) for found in steps)
            counts, neighbors, weights, overlaps = joined_columns(parts)
        return sparse(weights, neighbors, offsets(counts), size), overlaps

    def nearest_to(self, indices: Ints, values: Floats, others: Vectors, usable: Mask, k: int) -> tuple[Ints, Floats]:
        """The k heaviest `usable` others of one sparse vector, and their weights. `indices` is ascending."""
        if self.measure == "adjusted-cosine":
            values = others.less_user_means(sparse(values, indices, [0, len(values)], others.width)).data
            return NeighborWeighting("cosine", self.min_overlap, self.shrinkage).nearest_to(
                indices, values, others.adjusted, usable, k
            )
        if not self.is_compiled_for(others):
            query = sparse(values, indices, [0, len(values)], others.width)
            return self._by_blocks(query, len(others), others, usable, k)[1:3]
        size = np.sqrt(np.square(values).cumsum()[-1:]) if self.measure == "cosine" and len(values) else [len(values)]
        queries = (np.array([0, len(values)], np.int32), indices, values, np.array(size, np.float64), -1)
        return self._by_kernel(queries, others, usable, k, min(k, len(others)))[1:3]

    def _sizes(self, vectors: Vectors) -> Floats:
        return vectors.norms if self.measure.endswith("cosine") else vectors.sizes

    def _by_kernel(
        self, queries: tuple[Ints, Ints, Floats, Floats, int], others: Vectors, usable: Mask, k: int, room: int
    ) -> Found:
        """`queries` is CSR arrays, sizes and the first row, as `nearest_rows` takes them. `room` bounds the output."""
        columns, size, name = others.columns, len(others), self.measure.removeprefix("adjusted-")
        # Where every entry is alike, as with purchases, products follow from counts.
        by_counts = (queries[-1] >= 0 and others.is_uniform) or name in ("jaccard", "dice")
        sums, floats = np.zeros((5 if name == "pearson" else 0 if by_counts else 1, size)), np.empty((2, size))
        scratch = (np.zeros((3, size + 1), np.int32), floats, floats[1].view(np.int64), np.empty(BINS, np.int32))
        counts = np.empty(len(queries[0]) - 1, np.int64)
        neighbors, weights, overlaps = np.empty(room, np.int32), np.empty(room), np.empty(room, np.float32)
        found = nearest_rows(
            FORMS[name], self.min_overlap, float(self.shrinkage), *queries,
            columns.indptr, columns.indices, columns.data, self._sizes(others), usable,
            sums, *scratch, np.empty((min(k, size), 3)), counts, neighbors, weights, overlaps,
        )  # fmt: skip
        return counts, neighbors[:found], weights[:found], overlaps[:found]

    def _by_blocks(self, queries: Sparse, first_row: int, others: Vectors, usable: Mask, k: int) -> Found:
        """Compares the queries with all others densely. Query q is other `first_row + q`, and not its own neighbor."""
        pairs = Pairs(queries, others)
        block = self._weights(pairs)
        candidates = (block > 0) & (pairs.overlap >= max(self.min_overlap, 1)) & usable
        np.fill_diagonal(candidates[:, first_row:], False)
        best = [top(block[q], np.flatnonzero(candidates[q]), k, pairs.overlap[q]) for q in range(len(block))]
        counts, neighbors = np.array(list(map(len, best))), np.concatenate(best).astype(np.int32)
        cells = (np.repeat(np.arange(len(block)), counts), neighbors)
        return counts, neighbors, block[cells], pairs.overlap[cells].astype(np.float32)
