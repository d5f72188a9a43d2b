"""Finds the number that a file of ratings has in place of "not rated"."""

import numpy as np
from numpy.typing import NDArray

from app.errors import Invalid
from app.formats import names
from app.formats.options import ImportOptions
from app.formats.tables.table import Table

_OWN_COLUMNS = ["user_id", "item_id", "rating", "timestamp"], ["user_id", "item_id", "type", "value", "timestamp"]
# On a shorter scale, 0 and -1 are likely to be steps, as in dislike, neutral, like and love.
_LEAST_TOP = 4


def is_shelf(table: Table, value: int, options: ImportOptions, scale: tuple[float, float] | None) -> bool:
    """Whether it lists all that someone has read or seen, with `My Rating` at 0 for what they have not rated."""
    is_open = options.missing is None and not (scale and scale[0] <= 0)
    has_negatives = any(cell.startswith("-") for cell in table.sampled(value))
    return is_open and not has_negatives and names.key(table.columns[value]) in ("myrating", "myscore")


def check_unrated(ratings: NDArray[np.float64], table: Table, options: ImportOptions, warnings: list[str]) -> None:
    """Refuses ratings whose lowest value probably means "not rated", and warns of one that only may."""
    lowest, highest = float(ratings.min(initial=np.inf)), float(ratings.max(initial=-np.inf))
    if highest in (99, 999) and -10 <= lowest <= ratings.max(where=ratings < highest, initial=-np.inf) <= 10:
        warnings.append(f'{highest:g} lies far from the other ratings. If it means "not rated", set missing to it.')
    if lowest not in (0, -1) or highest < _LEAST_TOP:
        return
    others = ratings[ratings > lowest]
    count, next_lowest = len(ratings) - len(others), float(others.min())
    if lowest == -1:
        is_possible = next_lowest >= 0
        is_probable = next_lowest > 0 or (next_lowest == 0 and highest >= 5)
    else:
        # On a real scale from 0, the steps just above it are given about as often.
        neighbors = int(np.count_nonzero(others <= max(1, highest / 5)))
        is_possible = next_lowest >= 0.5 and count > max(1, neighbors)
        is_probable = is_possible and count > max(2, 3 * neighbors, 0.02 * len(ratings))
        is_probable |= bool(options.user) and next_lowest >= 1 and not neighbors
    doubt = f"{count:,} of the ratings are {lowest + 0:g}, beside others from {next_lowest:g} to {highest:g}."
    if is_probable and (next_lowest < highest or options.user) and not _is_own_export(table):
        raise Invalid(
            f'{doubt} If that means "not rated", set missing to {lowest + 0:g}. '
            "If it is the lowest rating, set missing to none."
        )
    if is_possible or is_probable:
        warnings.append(f'{doubt} They count as dislikes. If that means "not rated", set missing to {lowest + 0:g}.')


def _is_own_export(table: Table) -> bool:
    """What Likewise has exported were ratings, and must load again as it is."""
    columns = next((each for each in _OWN_COLUMNS if table.columns[: len(each)] == each), None)
    return columns is not None and not any(cell.isdigit() for cell in table.sampled(len(columns) - 1))
