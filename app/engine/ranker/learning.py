"""Learns a ranker's curves from lists whose right answers are known, by a softmax over each list's candidates.

A rising curve's slopes are the prior's times exp(s), and another's are the prior's plus a multiple of s. The s have a
Gaussian prior under which neighboring segments and lengths, and new items and repeats, are alike. So a curve departs
from its prior, and from a simple shape, only as far as the data asks, and stays sensible where there is no data.
"""

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.kernels.ranker import softmax_gradient
from app.engine.ranker.curves import LENGTHS, SEGMENTS, Ranker, place_of_length
from app.engine.runtime.clock import working_time
from app.engine.runtime.threads import in_parts

BATCH, STEPS, LEARNING_RATE = 192, 400, 0.06
# How far a curve that need not rise moves over one segment, for an s of 1.
FREE_STEP = 0.08
PRIOR_STRENGTH = 0.4


class TrainingLists:
    """Candidates with their features and targets, packed for the kernel."""

    def __init__(self, features: int, capacity: int) -> None:
        self._width, self.capacity = features, capacity
        self.starts, self.lengths = [0], list[float]()
        self.features = np.empty(features * capacity, np.float32)
        self.is_repeat, self.targets = np.empty((2, capacity), np.float32)

    def __len__(self) -> int:
        return len(self.lengths)

    def add(self, values: Floats, length: int, is_repeat: Floats, targets: Floats) -> bool:
        """`values` is features × candidates. The targets' sum is the list's weight. False if there is no room."""
        start, stop = self.starts[-1], self.starts[-1] + len(targets)
        if stop > self.capacity:
            return False
        self.features[start * self._width : stop * self._width] = values.ravel()
        self.is_repeat[start:stop], self.targets[start:stop] = is_repeat, targets
        self.starts.append(stop)
        self.lengths.append(place_of_length(length))
        return True


def _root_of_covariance(size: int, shared: float, own: float, reach: float) -> Floats:
    """R with RRᵀ = shared + own × a bell over the distance. Its columns are the shapes that s is made of."""
    distance = np.subtract.outer(np.arange(size), np.arange(size)) / reach
    variances, shapes = np.linalg.eigh(shared + own * np.exp(-(distance**2) / 2))
    return np.asarray(shapes * np.sqrt(variances.clip(min=0)))


class Learner:
    def __init__(self, prior: Ranker, tells_repeats_apart: bool) -> None:
        self._prior = prior
        by_length = _root_of_covariance(len(LENGTHS), 0.7, 0.3, 1.2)
        by_group = _root_of_covariance(2, 0.6, 0.4, 1e-3) if tells_repeats_apart else np.ones((2, 1))
        self._by_table, self._by_segment = np.kron(by_length, by_group), _root_of_covariance(SEGMENTS, 1.0, 0.6, 1.5)
        self._rises = np.array([feature.rises for feature in prior.features])[:, None]
        self._point = np.zeros((self._by_table.shape[1], len(prior.features), SEGMENTS))
        self._least = np.array([feature.least for feature in prior.features]).T[:, None, :, None] * prior.slopes

    def _slopes(self) -> tuple[Floats, Floats]:
        """The slopes, stacked as the kernel takes them, and their derivatives by s."""
        s = np.tensordot(self._by_table, self._point @ self._by_segment.T, 1)
        prior, step = self._prior.slopes[0, 0], FREE_STEP / np.diff(self._prior.knots)
        rising = prior * np.exp(s.clip(max=6))
        least = self._least.reshape(s.shape)
        slopes = np.where(self._rises, least + rising, prior + step * s)
        return slopes.astype(np.float32), np.where(self._rises, rising, step)

    @property
    def ranker(self) -> Ranker:
        return Ranker(self._prior.features, self._slopes()[0].reshape(self._prior.slopes.shape))

    def learn(self, lists: TrainingLists, chosen: Ints, independent: float, share: float, deadline: float) -> None:
        """Takes a share of the usual steps of Adam (Kingma and Ba, 2015) on the chosen lists.

        They are worth as much as `independent` lists of different users.
        """
        starts, lengths = np.array(lists.starts), np.array(lists.lengths, np.float32)
        mass = np.add.reduceat(lists.targets[: starts[-1]], starts[:-1])[chosen].mean()
        data = (starts, lists.features, lists.is_repeat, lists.targets, lengths, self._prior.knots)
        random, steps, widest = np.random.default_rng(0), int(share * STEPS), int(np.diff(starts).max())
        mean, variance, order = np.zeros_like(self._point), np.zeros_like(self._point), chosen[:0]

        def gradient_of(batch: Ints, slopes: Floats) -> Floats:
            def part(start: int, stop: int) -> Floats:
                gradient = np.zeros_like(slopes)
                softmax_gradient(batch[start:stop], *data, slopes, np.empty(widest, np.float32), gradient)
                return gradient

            return np.asarray(sum(in_parts(len(batch), BATCH // 2, part)) / (len(batch) * mass))

        for step in range(1, steps + 1):
            if working_time() > deadline:
                return
            if len(order) < BATCH:
                order = random.permutation(chosen).astype(np.int32)
            batch, order = order[:BATCH], order[BATCH:]
            slopes, derivatives = self._slopes()
            gradient = np.tensordot(self._by_table.T, gradient_of(batch, slopes) * derivatives, 1) @ self._by_segment
            gradient += PRIOR_STRENGTH * self._point / independent
            mean, variance = 0.9 * mean + 0.1 * gradient, 0.99 * variance + 0.01 * gradient**2
            rate = LEARNING_RATE * min(step / 10, 1) * (1 - (step - 1) / steps)
            self._point -= rate * mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-4)
