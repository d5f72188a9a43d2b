"""Chooses what an evaluation holds out and what counts as a hit, and says why."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.engine.arrays import Ints, Mask, padded, pair_codes, row_ids
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import is_dated
from app.engine.data.state import DatasetState
from app.engine.evaluation.splits import Split, latest_rows, rows_after, time_cut
from app.errors import Conflict
from app.values import Strict

# Models differ only for users with a history, and fewer than this cannot tell them apart.
MIN_KNOWN_USERS = 30
# From this share of repeats among the wanted items, they count unless the caller says otherwise.
COMMON_REPEATS = 0.1


class EvaluationOptions(Strict):
    split: Literal["auto", "time", "user"] = "auto"
    """`time` holds out everything after one cut, and `user` each user's latest rows. `auto` is `time` where it can."""
    share: Annotated[float, Field(ge=0.01, le=0.9)] = 0.2
    """The share of the rows to hold out."""
    repeats: bool | None = None
    """Whether items that the user already had are listed and count as hits. By default, where they are common."""
    n: Annotated[int, Field(ge=1, le=100)] = 10
    """The length of the lists."""
    max_users: Annotated[int, Field(ge=1, le=1_000_000_000)] = 5000
    """With more users than this, a fixed sample of them is measured."""


@dataclass(frozen=True)
class Holdout:
    split: Split
    # The time of the first row after the cut, or None where each user's latest rows are held out.
    cut: int | None
    split_reason: str
    repeats: bool
    repeat_share: float
    repeats_reason: str


def hold_out(state: DatasetState, options: EvaluationOptions) -> Holdout:
    """Splits the dataset's rows, and settles the options that were left to the data."""
    split, cut, split_reason = _choose_split(state, options)
    share = _repeat_share(split)
    repeats = share >= COMMON_REPEATS if options.repeats is None else options.repeats
    repeats_reason = (
        f"{'Repeats count' if repeats else 'Repeats do not count'}{'' if options.repeats is None else ', as asked'}: "
        f"{share:.0%} of what known users went on to choose, they had chosen before."
    )
    return Holdout(split, cut, split_reason, repeats, share, repeats_reason)


def _choose_split(state: DatasetState, options: EvaluationOptions) -> tuple[Split, int | None, str]:
    rows = state.histories.whole()

    def by_user(why: str) -> tuple[Split, None, str]:
        held = latest_rows(rows, options.share, padded(state.user_index.named, rows.users))
        which = "Each user's latest rows are" if is_dated(rows.time) else "A random share of each user's rows is"
        return Split.of(state, rows, held), None, f"{which} held out, {why}. This is easier than real use."

    if options.split == "user":
        return by_user("as asked")
    if (cut := time_cut(rows.time, options.share)) is None:
        why = "the latest rows all have the same time" if is_dated(rows.time) else "most rows have no time"
        if options.split == "time":
            raise Conflict(f'There can be no cut in time, because {why}. Use "split": "user".')
        return by_user(f"because {why}")
    split = Split.of(state, rows, rows_after(rows, cut))
    reason = "Everything after one cut in time is held out, with each order on one side."
    if (known := _known_users(split, options.repeats is not False)) < MIN_KNOWN_USERS:
        too_few = f"too few users with rows on both sides to compare models ({known}, where it takes {MIN_KNOWN_USERS})"
        if options.split == "auto":
            return by_user(f"because a cut in time leaves {too_few}")
        reason += f" It leaves {too_few}."
    return split, cut, reason


def _pairs(evidence: Evidence) -> Ints:
    """One number for each entry's user and item."""
    return pair_codes(row_ids(evidence.indptr), evidence.item)


def _of_known_users(split: Split) -> Mask:
    """Which wanted entries are those of a named user with a history in the training rows."""
    wanted, training = split.wanted, split.known
    known = padded(training.user_index.named, wanted.users) & (np.diff(training.evidence.indptr) > 0)
    return np.asarray(known[row_ids(wanted.indptr)])


def _known_users(split: Split, repeats: bool) -> int:
    """How many users have both a history and a wanted item."""
    counted = _of_known_users(split)
    if not repeats:
        counted &= ~np.isin(_pairs(split.wanted), _pairs(split.known.evidence))
    return len(np.unique(row_ids(split.wanted.indptr)[counted]))


def _repeat_share(split: Split) -> float:
    """Of known users' wanted items. A purchase after a view is no repeat, nor is a rating after a purchase."""
    wanted, earlier = split.wanted, split.known.evidence
    chosen_before = _pairs(earlier)[earlier.strength >= split.wanted_strength]
    is_repeat = (np.isin(_pairs(wanted), chosen_before) & ~wanted.rated)[_of_known_users(split)]
    return float(is_repeat.mean()) if len(is_repeat) else 0.0
