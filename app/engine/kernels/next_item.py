"""The two ends of a training step for next-item embeddings. The products between them are left to BLAS."""

from typing import Any

import numpy as np

from app.engine.kernels import F32s, F32Table, I32s, I64s, OutF32s, OutF32Table, helper, reordered


@helper
def _normalise(vector: Any) -> Any:
    """To length 1. Returns what it was multiplied by."""
    squares = np.float32(1e-12)
    for d in range(len(vector)):
        squares += vector[d] * vector[d]
    factor = np.float32(1) / np.sqrt(squares)
    for d in range(len(vector)):
        vector[d] *= factor
    return factor


@reordered
def embed_contexts(
    embeddings: F32Table,
    items: I32s,
    targets: I64s,
    depths: I32s,
    position_weights: F32s,
    dropout: F32Table,
    vectors: OutF32Table,
    factors: OutF32s,
) -> None:
    """For each target row, the weighted sum of the embeddings of the `depths` rows before it, at length 1."""
    for b in range(len(targets)):
        vector = vectors[b]
        for d in range(len(vector)):
            vector[d] = 0
        for back in range(depths[targets[b]]):
            row, weight = embeddings[items[targets[b] - 1 - back]], position_weights[back]
            for d in range(len(vector)):
                vector[d] += weight * row[d]
        for d in range(len(vector)):
            vector[d] *= dropout[b, d]
        factors[b] = _normalise(vector)


@reordered
def embed_items(embeddings: F32Table, items: I32s, vectors: OutF32Table, factors: OutF32s) -> None:
    for b in range(len(items)):
        for d in range(vectors.shape[1]):
            vectors[b, d] = embeddings[items[b], d]
        factors[b] = _normalise(vectors[b])


@helper
def _before_normalising(gradient: Any, vector: Any, factor: Any) -> Any:
    """Takes a gradient back through `_normalise`, in place. Returns its squared length."""
    along, squares = np.float32(0), np.float32(0)
    for d in range(len(vector)):
        along += gradient[d] * vector[d]
    for d in range(len(vector)):
        gradient[d] = (gradient[d] - along * vector[d]) * factor
        squares += gradient[d] * gradient[d]
    return squares


@helper
def _descend(embeddings: Any, history: Any, item: int, gradient: Any, weight: Any, squares: Any, rate: float) -> None:
    """A step of Adagrad, with one sum of squared gradients for each item."""
    history[item] += weight * weight * squares
    step = np.float32(rate) * weight / np.sqrt(history[item])
    for d in range(len(gradient)):
        embeddings[item, d] -= step * gradient[d]


@reordered
def update_items(
    items: I32s,
    vectors: F32Table,
    factors: F32s,
    rate: float,
    gradients: OutF32Table,
    embeddings: OutF32Table,
    history: OutF32s,
) -> None:
    for b in range(len(items)):
        squares = _before_normalising(gradients[b], vectors[b], factors[b])
        _descend(embeddings, history, items[b], gradients[b], np.float32(1), squares, rate)


@reordered
def update_contexts(
    items: I32s,
    targets: I64s,
    depths: I32s,
    position_weights: F32s,
    dropout: F32Table,
    vectors: F32Table,
    factors: F32s,
    rate: float,
    gradients: OutF32Table,
    embeddings: OutF32Table,
    history: OutF32s,
    position_gradients: OutF32s,
) -> None:
    for b in range(len(targets)):
        gradient = gradients[b]
        squares = _before_normalising(gradient, vectors[b], factors[b])
        for d in range(len(gradient)):
            gradient[d] *= dropout[b, d]
        for back in range(depths[targets[b]]):
            item, along = items[targets[b] - 1 - back], np.float32(0)
            for d in range(len(gradient)):
                along += gradient[d] * embeddings[item, d]
            position_gradients[back] += along
            _descend(embeddings, history, item, gradient, position_weights[back], squares, rate)
