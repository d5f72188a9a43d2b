"""Finds the parent of each row, for an export whose rows inherit cells."""

from collections.abc import Iterable, Sequence

import polars as pl

from app.formats.known.description import HAS_CHILDREN, OF_PARENT, Inheritance
from app.formats.spill import Spill

_NAME = "parent's name"


class Parents:
    """Only their names are held in memory. Their cells wait on disk, a batch at a time."""

    def __init__(
        self, rule: Inheritance, columns: Sequence[str], batches: Iterable[pl.DataFrame], spill: Spill
    ) -> None:
        self._rule, self._spill = rule, spill
        self._places = []
        names = [pl.DataFrame(schema={_NAME: pl.String, "batch": pl.Int32})]
        referred_to = [pl.Series(dtype=pl.String)]
        cells = [pl.col(column).alias(OF_PARENT + column) for column in columns]
        self._none = (
            names[0].select(_NAME, **{OF_PARENT + column: pl.lit(None, pl.String) for column in columns}).clear()
        )
        for number, batch in enumerate(batches):
            sound = batch.filter(pl.col("fault").is_null())
            parents = _first_values(pl.concat(sound.select(name.alias(_NAME), *cells) for name in rule.names))
            self._places.append(spill.put(parents))
            names.append(parents.select(_NAME, batch=pl.lit(number, pl.Int32)))
            referred_to.append(sound.select(rule.parent).to_series().drop_nulls().unique())
        self._referred_to = pl.concat(referred_to).implode()
        self._batches = pl.concat(names).filter(pl.col(_NAME).is_in(self._referred_to))

    def joined(self, rows: pl.DataFrame, with_children: bool) -> pl.DataFrame:
        """The rows with the cells of their parents, and on request with the column `HAS_CHILDREN`."""
        rows = rows.with_columns(self._rule.parent.alias(_NAME))
        is_wanted = pl.col(_NAME).is_in(rows[_NAME].unique().implode())
        numbers = self._batches.filter(is_wanted)["batch"].unique().sort()
        found = [self._spill.get(self._places[number]).filter(is_wanted) for number in numbers]
        rows = rows.join(_first_values(pl.concat([self._none, *found])), _NAME, "left", maintain_order="left")
        if not with_children:
            return rows
        is_parent = pl.any_horizontal(name.is_in(self._referred_to) for name in self._rule.names)
        return rows.with_columns(is_parent.fill_null(False).alias(HAS_CHILDREN))


def _first_values(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop_nulls(_NAME).group_by(_NAME).first(ignore_nulls=True)
