"""Sequence embeddings: the next item is guessed from a weighted sum of the vectors of the last few."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, offsets, padded
from app.engine.cluster import elsewhere, joined_columns
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size, require_history
from app.engine.kernels.features import sum_sequence
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms
from app.engine.solvers.embeddings import trained, untrained

# By default training makes this many guesses, within these numbers of rounds over the rows.
USUAL_EXAMPLES, FEWEST_ROUNDS, MOST_ROUNDS = 3_000_000, 1, 24


class NextItemParams(Params):
    factors: Annotated[int, Field(ge=2, le=512)] = 64
    """The length of each item's vector."""
    window: Annotated[int, Field(ge=1, le=100)] = 12
    """How many of the last items are read."""
    iterations: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Rounds over the rows. The default is 24, or fewer where that would be over three million guesses."""

    def working_bytes(self, size: Size) -> float:
        return 16 * self.factors * size.items + 60 * size.rows


class NextItem(Calibrated):
    """score(i) = the cosine of vᵢ with Σ wₖ × v of the k-th item from the end. A dislike has a negative wₖ."""

    algorithm = "next-item"
    Parameters = NextItemParams
    params: NextItemParams
    against_below = 0.0

    def __init__(self, params: NextItemParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.directions, self._lengths = fitted.arrays["directions"], fitted.arrays["lengths"]
        self._position_weights = fitted.arrays["position_weights"]

    @classmethod
    def fit_scores(cls, params: NextItemParams, state: DatasetState, context: FitContext) -> Fitted:
        return cls.fit_from(None, params, state)

    @classmethod
    def fit_from(cls, earlier: Fitted | None, params: NextItemParams, state: DatasetState, share: float = 1) -> Fitted:
        """Trains for a share of the usual time. `earlier` is a fit to fewer rows, to go on from."""
        require_history(state)
        liked = (block.where(block.strength > 0) for block in state.evidence_blocks())
        lengths, items, times = joined_columns((np.diff(part.indptr), part.item, part.time) for part in liked)
        if len(items) == np.count_nonzero(lengths):
            raise CannotTrain("No history has two liked items, so nothing follows anything. Import or send more.")
        return elsewhere(partial(cls._fitted, earlier, params, share, len(state.catalog), lengths, items, times))

    @staticmethod
    def _fitted(
        earlier: Fitted | None, params: NextItemParams, share: float, size: int, counts: Ints, items: Ints, times: Ints
    ) -> Fitted:
        """`items` has the liked items of all histories, and `counts` how many each has."""
        guessable = len(items) - np.count_nonzero(counts)
        start = untrained(size, params.factors, params.window)
        if earlier:
            directions, lengths = earlier.arrays["directions"], earlier.arrays["lengths"]
            known = np.flatnonzero(lengths)
            start.vectors[known] = directions[known] * lengths[known, None]
            start.squares[: len(lengths)] = earlier.arrays["squares"]
            start = start._replace(position_weights=earlier.arrays["position_weights"])
        rounds = params.iterations or float(np.clip(USUAL_EXAMPLES / guessable, FEWEST_ROUNDS, MOST_ROUNDS))
        result = trained(start, offsets(counts), items, times, int(share * rounds * guessable))
        # An item that no history has beside another has kept its random start.
        is_trained = padded(np.bincount(items[np.repeat(counts > 1, counts)]), size) > 0
        lengths = np.linalg.norm(result.vectors, axis=1) * is_trained
        directions = result.vectors / np.where(is_trained, lengths, np.float32(np.inf))[:, None]
        return Fitted(
            {
                "directions": directions,
                "lengths": lengths,
                "position_weights": result.position_weights,
                "squares": result.squares,
            },
        )

    def history_weights(self, history: Ints, strengths: Floats) -> tuple[Floats, Floats]:
        """The vector that a history gives, at length 1, and the factor of each of its items' directions in it."""
        vector, weights = np.zeros(self.directions.shape[1], np.float32), np.zeros(len(history), np.float32)
        embeddings = (self.directions, self._lengths, self._position_weights)
        sum_sequence(*embeddings, history, np.ascontiguousarray(strengths, np.float64), weights, vector)
        return vector, weights

    def contributions(self, history: Ints, strengths: Floats, items: Ints) -> Floats:
        """Items × history."""
        weights = self.history_weights(history, strengths)[1]
        return np.asarray(self.directions[items] @ self.directions.take(history, axis=0, mode="clip").T * weights)

    def is_quick(self, state: DatasetState) -> bool:
        return self.params.factors <= 128

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        scores = self.directions @ self.history_weights(query.evidence.item, query.evidence.strength)[0]
        return np.where(scores != 0, scores, np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        history, strengths = query.evidence.item, query.evidence.strength
        return [[Terms("item", history, row)] for row in self.contributions(history, strengths, items)]
