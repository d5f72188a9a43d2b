"""Item embeddings that guess a history's next item from a weighted sum of its last few.

They are trained by a sampled softmax over cosines, with the correction for how likely each item was to be sampled
(Bengio and Senécal, 2008).
"""

from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, row_ids
from app.engine.kernels.next_item import embed_contexts, embed_items, update_contexts, update_items

BATCH, NEGATIVES = 256, 1024
TEMPERATURE, DROPOUT = 0.07, 0.3
LEARNING_RATE, POSITION_RATE = 1.0, 0.1
LATEST_SHARE = 0.3


class Embeddings(NamedTuple):
    # Items × dimensions. An item is guessed by its direction, and speaks for others by its length too.
    vectors: Floats
    # The weight of the last item, of the one before it, and so on.
    position_weights: Floats
    # Adagrad's sums, with which training can go on.
    squares: Floats


def untrained(size: int, dimensions: int, window: int) -> Embeddings:
    vectors = np.random.default_rng(0).standard_normal((size, dimensions), np.float32) / np.float32(np.sqrt(dimensions))
    return Embeddings(vectors, (1 / np.arange(1, window + 1) ** 0.7).astype(np.float32), np.full(size, 10, np.float32))


def trained(start: Embeddings, indptr: Ints, items: Ints, times: Ints, examples: int) -> Embeddings:
    """After about so many guesses. History u is `items[indptr[u]:indptr[u + 1]]`, and some history has two items.

    Training ends with one round over the latest rows, since what follows what changes over time.
    """
    vectors, positions, squares = (np.array(array) for array in start)
    random, size, width = np.random.default_rng(0), *vectors.shape
    depths = np.minimum(np.arange(len(items)) - indptr[row_ids(indptr)], len(positions)).astype(np.int32)
    guessable, counts = np.flatnonzero(depths), np.bincount(items, minlength=size)
    chances = np.sqrt(counts) / np.sqrt(counts).sum()
    batch, sampled = min(BATCH, len(guessable)), min(NEGATIVES, size)
    steps = max(examples // batch, 1)
    negatives = random.choice(size, min(steps, 512) * sampled, p=chances).astype(np.int32)
    # A sampled item stands for this many items.
    stands_for = (1 / (sampled * chances.clip(min=1e-12))).astype(np.float32)
    dropouts = (random.random((8192 + batch, width)) > DROPOUT).astype(np.float32)
    contexts, context_factors = np.empty((batch, width), np.float32), np.empty(batch, np.float32)
    outputs, output_factors = np.empty((batch + sampled, width), np.float32), np.empty(batch + sampled, np.float32)
    gradients, position_squares = np.empty_like(outputs), np.full(len(positions), 1e-6, np.float32)
    wanted, others, order = outputs[:batch], outputs[batch:], guessable[:0]
    latest = random.permutation(guessable[times[guessable] >= np.quantile(times[guessable], 1 - LATEST_SHARE)])
    last_round = steps - min(len(latest) // batch, steps // 3)
    for step in range(steps):
        if step == last_round:
            order = latest
        if len(order) < batch:
            order = random.permutation(guessable)
        targets, order = order[:batch], order[batch:]
        chosen = np.concatenate([items[targets], negatives[random.integers(len(negatives) - sampled + 1) :][:sampled]])
        dropout = dropouts[random.integers(8192) :][:batch]
        embed_contexts(vectors, items, targets, depths, positions, dropout, contexts, context_factors)
        embed_items(vectors, chosen, outputs, output_factors)

        # Cosines over the temperature are small enough for their exponentials to be taken as they are.
        sharpened, weights = contexts / np.float32(TEMPERATURE), stands_for[chosen[batch:]]
        odds, own = sharpened @ others.T, np.exp(np.einsum("bd,bd->b", sharpened, wanted))
        np.exp(odds, out=odds)
        total = (odds @ weights + own)[:, None]
        missed = own[:, None] / total - 1
        of_contexts = (odds @ (others * weights[:, None]) / total + missed * wanted) / np.float32(TEMPERATURE)
        np.multiply(missed, sharpened, out=gradients[:batch])
        np.multiply(odds.T @ (sharpened / total), weights[:, None], out=gradients[batch:])

        rate, of_positions = LEARNING_RATE * min(1, max(3 * (1 - step / steps), 0.5)), np.zeros_like(positions)
        update_items(chosen, outputs, output_factors, rate, gradients, vectors, squares)
        arguments = (items, targets, depths, positions, dropout, contexts, context_factors, rate)
        update_contexts(*arguments, of_contexts, vectors, squares, of_positions)
        # The logarithms are learned, so that the weights stay positive. The last item's stays 1.
        position_squares += (of_positions := of_positions * positions) ** 2
        positions[1:] *= np.exp(-POSITION_RATE * of_positions / np.sqrt(position_squares))[1:]
    return Embeddings(vectors, positions, squares)
