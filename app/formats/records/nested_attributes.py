"""Makes attributes such as `details.color` of the objects in a file of items or users."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson
import polars as pl

from app.formats import names
from app.formats.cells import nested
from app.formats.cells.base import is_missing
from app.formats.escaping import escaped
from app.formats.options import ImportOptions
from app.formats.records.columns import split_heading
from app.formats.rows import STATE_TYPES
from app.formats.sources.base import as_text
from app.formats.spill import Place, Spill
from app.values import MAX_ID_LENGTH, AttributeType

MAX_PER_COLUMN = 100
# No key becomes a new attribute once the dataset and the file have this many together.
MAX_IN_ALL = 1_000
# Of more keys than this, the rarer half is forgotten.
_MAX_COUNTED = 50_000
_SCHEMA = {"row": pl.UInt32, "name": pl.String, "cell": pl.String}
_CELL = pl.col("cell")
# Under each heading, the `row` and the `cell` of those that are not blank.
Columns = dict[str, pl.DataFrame]


class NestedAttributes:
    """`take` the objects out of each batch, `choose` the keys to keep, and then read their `batches`."""

    def __init__(self, known: Mapping[str, AttributeType], options: ImportOptions, spill: Spill) -> None:
        self._known, self._options, self._spill = known, options, spill
        self._batches: list[Place | None] = []
        self._counts: Counter[tuple[str, str]] = Counter()
        self._plain: set[str] = set()
        # The dataset's attributes, under each heading that they may have come from.
        self._known_keys: dict[str, list[str]] = defaultdict(list)
        for name in known:
            for end in (k for k, character in enumerate(name) if character == "."):
                self._known_keys[name[:end]].append(name)
        # The headings that objects were found under, and the heading of each attribute that was chosen.
        self.parents: set[str] = set()
        self.chosen: dict[str, str] = {}

    def take(self, columns: Columns) -> Columns:
        """The batch without its objects, and with each list of objects as a list of their names."""
        found: list[pl.DataFrame] = []
        rest = {heading: self._without_objects(heading, cells, found) for heading, cells in columns.items()}
        self._batches.append(self._spill.put(pl.concat(found)) if found else None)
        if len(self._counts) > _MAX_COUNTED:
            self._counts = Counter(dict(self._counts.most_common(_MAX_COUNTED // 2)))
        rest = {heading: cells for heading, cells in rest.items() if len(cells)}
        self._plain.update(rest)
        return rest

    def _without_objects(self, heading: str, cells: pl.DataFrame, found: list[pl.DataFrame]) -> pl.DataFrame:
        may_hold = cells["cell"].str.contains(nested.OBJECTS)
        if not may_hold.any() or heading in STATE_TYPES or split_heading(heading)[1]:
            return cells
        # An attribute that the dataset holds whole stays whole, since filters and models may rest on it.
        is_parted = heading not in self._known or bool(self._known_keys[heading]) or heading == "title"
        takes_lists = self._known.get(heading, "tags") in ("tags", "text", "link")
        is_title = any(names.key(heading) in group for group in names.TITLE)
        left: list[str | None] = []
        rows, paths, texts = [], [], []
        for row, cell in cells.filter(may_hold).select("row", "cell").iter_rows():
            value = nested.parsed(cell)
            if is_parted and (record := nested.as_object(value)) is not None:
                self.parents.add(heading)
                values = dict(nested.fields(record, heading))
                # An item needs a title, so one that is given in several languages or forms also keeps its first.
                left.append(next((v for v in values.values() if v and isinstance(v, str)), None) if is_title else None)
                for path, inner in values.items():
                    rows.append(row)
                    paths.append(path)
                    texts.append(inner if isinstance(inner, str) else _as_cell(inner))
            else:
                left.append(_as_cell(value) if takes_lists and isinstance(value, list) else cell)
        if rows:
            found.append(self._counted(heading, pl.DataFrame([rows, paths, texts], _SCHEMA, orient="col")))
        changed = cells["cell"].clone().scatter(may_hold.arg_true(), pl.Series(left, dtype=pl.String))
        return cells.with_columns(changed).drop_nulls("cell")

    def _counted(self, heading: str, found: pl.DataFrame) -> pl.DataFrame:
        found = found.with_columns(_CELL.str.strip_chars()).filter(_CELL != "", ~is_missing(_CELL, self._options))
        counts = found.group_by("name", maintain_order=True).len()
        self._counts.update({(heading, name[: MAX_ID_LENGTH + 1]): count for name, count in counts.iter_rows()})
        # Reading takes an apostrophe off some cells, and these have had none put on.
        return found.with_columns(cell=pl.when(_CELL.str.contains("^'|'$")).then(escaped(_CELL)).otherwise(_CELL))

    def choose(self, headings: Sequence[str], warnings: list[str]) -> None:
        """Keeps the keys that the dataset has, so that those which are gone are cleared, and then the commonest."""
        for heading in headings:
            if heading in self.parents or not (heading in self._plain or heading in self._known):
                self.chosen |= dict.fromkeys(self._known_keys[heading], heading)
        own = {split_heading(heading)[0] for heading in headings}
        self.chosen = {name: heading for name, heading in self.chosen.items() if name not in own}
        room = MAX_IN_ALL - len(own | self._known.keys())
        taken = Counter(self.chosen.values())
        left_out: dict[str, str] = {}
        for (heading, name), _ in self._counts.most_common():
            if name in self.chosen or name in own:
                continue
            if room > 0 and taken[heading] < MAX_PER_COLUMN and len(name) <= MAX_ID_LENGTH and "\0" not in name:
                self.chosen[name] = heading
                taken[heading] += 1
                room -= 1
            else:
                left_out.setdefault(heading, name)
        warnings += [
            f"Of the keys in {heading!r}, {taken[heading]:,} are kept. Rarer or overlong ones, such as {name[:60]!r}, "
            "are left out. To keep one, declare its type in the dataset's settings."
            for heading, name in left_out.items()
        ]

    def batches(self) -> Iterator[Columns]:
        """For each batch that was taken, the cells of the chosen attributes."""
        for place in self._batches:
            found = pl.DataFrame(schema=_SCHEMA) if place is None else self._spill.get(place)
            found = found.filter(pl.col("name").is_in(list(self.chosen)))
            yield {name: cells for (name,), cells in found.partition_by("name", as_dict=True).items()}


def _as_cell(value: Any) -> str:
    return orjson.dumps(nested.members(value)).decode() if isinstance(value, list) else as_text(value)
