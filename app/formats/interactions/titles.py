"""What the lines of a file of ratings or events call their items."""

from collections import Counter

import polars as pl

from app.formats.attributes import MAX_TEXT_LENGTH
from app.formats.escaping import unescaped
from app.formats.sources.archives import check_size
from app.formats.spill import Place, Spill, Spilled


class Titles:
    """Counts each item's titles by their hashes. The titles themselves wait on disk."""

    def __init__(self) -> None:
        self._spill = Spill()
        self._counts: Counter[tuple[str, int]] = Counter()
        self._places: dict[tuple[str, int], Place] = {}

    def add(self, rows: pl.DataFrame) -> None:
        title = pl.col("title")
        storable = rows.filter(title.str.len_chars() <= MAX_TEXT_LENGTH, ~title.str.contains("\0", literal=True))
        counted = storable.group_by("item", "title", maintain_order=True).len()
        counted = counted.with_columns(title=unescaped(title), hash=title.hash())
        for item, text, count, hashed in counted.iter_rows():
            if (item, hashed) not in self._places:
                self._places[item, hashed] = self._spill.put(text)
            self._counts[item, hashed] += count
        check_size(self._spill.size)

    def commonest(self) -> Spilled[str]:
        """Each item's most frequent title, since a few lines of most shops have a note such as "damaged" instead."""
        return Spilled({key[0]: self._places[key] for key, _ in self._counts.most_common()[::-1]}, self._spill.get)
