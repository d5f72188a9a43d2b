"""Tells a matrix of ratings from long rows, and which way round it is."""

import re
from dataclasses import dataclass

from app.errors import Invalid
from app.formats import names
from app.formats.cells.base import UNKNOWN
from app.formats.options import ImportOptions
from app.formats.sources.base import Row
from app.formats.tables.header import is_figure, names_the_ids

_USER_NAMES = frozenset[str]().union(*names.USER)
_ITEM_NAMES = frozenset[str]().union(*names.ITEM, *names.TITLE[:2])
_COLUMN_NAMES = frozenset[str]().union(*names.USER[:3], *names.ITEM[:-1], *names.RATING_VALUE[:3], *names.TIME[:2])
# Larger numbers are more likely the ids or times of long rows than ratings.
_LARGEST_RATING = 100


@dataclass(frozen=True)
class Grid:
    """The top of a table, read as a matrix."""

    line: int
    # The number of empty columns on the left.
    margin: int
    corner: str
    labels: Row
    body: list[Row]


def find_grid(lines: list[int], rows: list[Row]) -> Grid:
    filled = [sum(map(bool, row[1:])) for row in rows]
    start = next((k for k, count in enumerate(filled) if count * 2 > max(filled)), 0)
    # A title with commas in it has the labels below it, or a blank corner.
    while start + 1 < len(rows) and rows[start][0] and _names_users(rows[start][0]) is None:
        if filled[start + 1] < filled[start] or (rows[start + 1][0] and not _are_labels(rows[start + 1])):
            break
        start += 1
    margin = min(next((k for k, cell in enumerate(row) if cell), len(row)) for row in rows[start:])
    (corner, *labels), *body = (row[margin:] or [""] for row in rows[start:])
    # R writes no corner at all, so its first row is one cell short.
    is_short = all(len(row) == len(labels) + 2 for row in body) and any(row[-1] for row in body)
    if is_short and corner and _names_users(corner) is None:
        corner, labels = "", [corner, *labels]
    # pandas names the columns in the corner, and the rows on a line of their own.
    if body and not any(body[0][1:]) and _names_users(body[0][0]) is not None:
        corner = body[0][0]
    return Grid(lines[start], margin, corner, labels, body)


def evident_layout(rows: list[Row], grid: Grid, options: ImportOptions) -> str:
    if options.user or options.user_column or options.item_column or options.value_column or options.header is False:
        return "long"
    if any(names_the_ids(row, "ratings", options) for row in rows):
        return "long"
    summaries = names.summaries(grid.labels) + names.summaries([row[0] for row in grid.body])
    labels = [label for label in grid.labels if label and label not in summaries]
    body = [row for row in grid.body if row[0] not in summaries]
    pairs = (pair for row in body for pair in zip(grid.labels, row[1:], strict=False))
    cells = [cell for label, cell in pairs if label not in summaries and _is_filled(cell, options)]
    figures = [cell for cell in cells if is_figure(cell)]
    has_users = _names_users(grid.corner)
    has_labels = not grid.corner or has_users is not None or not any(map(is_figure, labels))
    if len(labels) < 2 or not has_labels or len(figures) <= 0.8 * len(cells):
        return "long"
    # Long rows without a header may have a blank user in their second row, which is no corner.
    if not grid.corner and len(labels) <= 3 and rows[0][0] and is_figure(rows[0][-1]):
        return "long"
    if any(names.key(label) in _COLUMN_NAMES for label in labels):
        return "long"
    if has_users is None:
        raise Invalid(
            "The file looks like a matrix, but does not say whether its rows are users or items. Set layout to "
            "user-rows or item-rows. If each row is one rating, set user_column, item_column and value_column."
        )
    is_wide = len(labels) > 2 or len(cells) < len(labels) * len(body)
    if not is_wide or len({row[0] for row in body}) < len(body) or not all(map(_may_be_rating, figures)):
        raise Invalid(
            f"The file may be a matrix, or have one rating in each row. For a matrix, set layout to "
            f"{'user' if has_users else 'item'}-rows. Otherwise set user_column, item_column and value_column."
        )
    return "user-rows" if has_users else "item-rows"


def _names_users(corner: str) -> bool | None:
    """Whether a corner such as `User` or `Movies \\ Users` puts users in the rows. None if it does not say."""
    key = names.key(re.split(r"[/\\]", corner)[0]).removesuffix("s")
    return True if key in _USER_NAMES else False if key in _ITEM_NAMES else None


def _are_labels(row: Row) -> bool:
    return _names_users(row[0]) is not None or not any(is_figure(cell) or re.match(UNKNOWN, cell) for cell in row[1:])


def _is_filled(cell: str, options: ImportOptions) -> bool:
    return bool(cell) and cell != options.missing and not re.match(UNKNOWN, cell)


def _may_be_rating(cell: str) -> bool:
    whole = re.fullmatch(r"[-+]?(\d{0,9})([.,]\d*)?", cell)
    return whole is not None and int(whole[1] or 0) <= _LARGEST_RATING
