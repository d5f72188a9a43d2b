"""What the lines of a file of ratings or events call their items."""

from collections import Counter
from collections.abc import Container

import polars as pl

from app.formats.attributes import MAX_TEXT_LENGTH
from app.formats.escaping import unescaped
from app.formats.sources.archives import check_size
from app.formats.spill import Place, Spill, Spilled


class Titles:
    """Counts each item's titles by their hashes. The titles themselves wait on disk."""

    def __init__(self) -> None:
        self._spill = Spill()
        # By the item, the title's hash, and whether the lines are unpaid: they have no user and a price of 0.
        self._counts: Counter[tuple[str, int, bool]] = Counter()
        self._places: dict[tuple[str, int], Place] = {}

    def add(self, rows: pl.DataFrame) -> None:
        title = pl.col("title")
        storable = rows.filter(title.str.len_chars() <= MAX_TEXT_LENGTH, ~title.str.contains("\0", literal=True))
        is_unpaid = pl.col("user").is_null() & pl.col("price").eq_missing(0) if "price" in rows else pl.lit(False)
        storable = storable.with_columns(is_unpaid=is_unpaid)
        counted = storable.group_by("item", "title", "is_unpaid", maintain_order=True).len()
        counted = counted.with_columns(title=unescaped(title), hash=title.hash())
        for item, text, unpaid, count, hashed in counted.iter_rows():
            if (item, hashed) not in self._places:
                self._places[item, hashed] = self._spill.put(text)
            self._counts[item, hashed, unpaid] += count
        check_size(self._spill.size)

    def commonest(self, items_with_notes: Container[str]) -> Spilled[str]:
        """Each item's most frequent title. The unpaid lines of `items_with_notes` give none."""
        places = {
            item: self._places[item, hashed]
            for (item, hashed, unpaid), _ in self._counts.most_common()[::-1]
            if not (unpaid and item in items_with_notes)
        }
        return Spilled(places, self._spill.get)
