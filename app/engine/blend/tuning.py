"""A blend's tuning: its ranker's curves, the weights behind its ratings, and an account of how they came about."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from app.engine.arrays import Floats
from app.engine.blend import ratings
from app.engine.blend.ranker_training import MIN_USERS, train_ranker
from app.engine.blend.validation import Validation
from app.engine.cluster import elsewhere
from app.engine.data.state import DatasetState
from app.engine.data.subsets import sampled
from app.engine.fitting import FitContext, Fitted
from app.engine.ranker.curves import Ranker
from app.engine.runtime.clock import working_time
from app.engine.signals.bank import SignalBank, fit_signals
from app.engine.signals.base import TrainingData
from app.engine.signals.content import ContentMatch, ContentNeighbors
from app.engine.signals.next_item import NextItemSignal

# Routine retraining tunes again once the number of rows has changed by this factor.
RETUNE_FACTOR = 1.25
# A larger dataset is tuned on a sample of its users, with this many rows.
TUNED_ROWS = 5_000_000
# The signals that the final fit goes on from.
REUSED = (NextItemSignal, ContentNeighbors)


@dataclass(frozen=True)
class Tuning:
    # How many rows the dataset had.
    rows: int
    seconds: float = 0
    # The names of the features that were learned, and their slopes as a `Ranker` takes them.
    features: list[str] = field(default_factory=list)
    slopes: Floats = field(default_factory=lambda: np.zeros(0))
    rating_weights: list[float] = field(default_factory=lambda: list(ratings.FIXED.values()))
    held_out: dict[str, Any] | None = None
    # Why nothing was learned, if so, and whether that is only because a server was waiting to start.
    fixed_because: str | None = None
    postponed: bool = False
    reused: bool = False

    @classmethod
    def load(cls, fitted: Fitted) -> Self:
        return cls(slopes=fitted.arrays["slopes"], **fitted.metadata)

    def saved(self) -> Fitted:
        return Fitted(
            {"slopes": self.slopes}, {name: value for name, value in asdict(self).items() if name != "slopes"}
        )

    def ranker(self, bank: SignalBank) -> Ranker:
        """A feature that was not learned keeps its prior."""
        slopes = Ranker(bank.features).slopes.copy()
        for place, name in enumerate(bank.names):
            if name in self.features:
                slopes[:, :, place] = self.slopes[:, :, self.features.index(name)]
        return Ranker(bank.features, slopes)

    @property
    def account(self) -> dict[str, Any]:
        """What `GET D/models/auto` shows as `tuning`."""
        account = {"learned": not self.fixed_because, "reused": self.reused, "rows": self.rows, "seconds": self.seconds}
        return account | {"fixed_because": self.fixed_because} if self.fixed_because else account


def stored_rows(state: DatasetState, context: FitContext) -> int:
    return int(state.item_stats.rows.sum()) + context.retired_rows


def reusable_tuning(state: DatasetState, context: FitContext) -> Tuning | None:
    """The last tuning, if this is routine retraining and the dataset is still of much the same size."""
    if not (context.routine and context.previous and "tuning" in context.previous.metadata):
        return None
    last = Tuning.load(context.previous.part("tuning"))
    is_recent = last.rows / RETUNE_FACTOR < stored_rows(state, context) < last.rows * RETUNE_FACTOR
    return replace(last, reused=True) if is_recent and not last.postponed else None


def tune(data: TrainingData, budget_seconds: float) -> Tuning:
    """It leaves the validation's signals in `data.earlier`, for the final fit to go on from."""
    sample = TrainingData(sampled(data.state, TUNED_ROWS), memo=data.memo, context=data.context)
    untuned = Tuning(stored_rows(data.state, data.context))
    tuning, data.earlier = elsewhere(lambda: (_tuned(untuned, sample, budget_seconds), sample.earlier))
    return tuning


def _tuned(tuning: Tuning, data: TrainingData, budget_seconds: float) -> Tuning:
    started, validation = working_time(), Validation.of(data.state)
    if (users := len(validation.users_of())) < MIN_USERS:
        return replace(tuning, fixed_because=f"too few users to validate on: {users}, where it takes {MIN_USERS}")
    if not budget_seconds:
        return replace(tuning, fixed_because="the time budget ran out")
    if data.context.hurried:
        return replace(tuning, fixed_because="tuning follows start-up", postponed=True)
    tuning = _learned(tuning, validation, data, started + budget_seconds)
    return replace(tuning, seconds=round(working_time() - started, 1))


def _learned(tuning: Tuning, validation: Validation, data: TrainingData, deadline: float) -> Tuning:
    known, context = validation.split.known, data.context
    bank = SignalBank(fit_signals(TrainingData(known, memo=data.memo, context=context)))
    data.earlier = {signal.name: signal.fitted for signal in bank.signals if isinstance(signal, REUSED)}
    context.progress(0.3)
    trained = train_ranker(validation, bank, deadline, lambda share: context.progress(0.3 + 0.35 * share))
    if trained is None and working_time() < deadline:
        return replace(tuning, fixed_because="too few of the held-out items could have been found")
    if trained is None:
        return replace(tuning, fixed_because="the time budget ran out")
    tuning = replace(tuning, features=bank.names, slopes=trained.ranker.slopes, held_out=trained.held_out)
    if not known.has_ratings or working_time() > deadline:
        return tuning
    content = bank.find(ContentMatch)
    predictor = ratings.KernelRatings(ratings.fit_items(known, bank.fitted), data.is_dated)
    vectors = content.model.item_vectors(known.catalog)[0] if content else None
    weights, errors = predictor.tune(validation.split, vectors, deadline)
    return replace(tuning, rating_weights=weights.tolist(), held_out=trained.held_out | errors)
