"""An inverted index of some items: for each field and term, the items that hold it. It never changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Ints, entries, offsets, pair_codes, row_ids
from app.engine.content.plain_text import without_markup
from app.engine.data.catalog import AttributeTypes, Item
from app.engine.search.vocabulary import Spans, Vocabulary
from app.engine.search.words import OPTIONAL, can_have_typos, compact, read_chunk, read_title

# The fields that every item has: the words of its title, of the title's notes and of its id, and then the title and
# the id whole. Attributes are numbered after them.
TITLE, NOTES, ID, WHOLE_TITLE, WHOLE_ID, FIRST_ATTRIBUTE = range(6)
SEARCHED_TYPES = ("category", "tags", "text", "id")
# Only the start of a longer title or text is searched.
MAX_TITLE, MAX_TEXT = 500, 5000
# A word's place in its title is kept in a byte.
PLACES = 256


def searched_attributes(types: AttributeTypes) -> list[str]:
    return [name for name, type_ in types.items() if type_ in SEARCHED_TYPES and name != "title"]


def text_of(item: Item, attribute: str) -> str:
    value = item.attributes.get(attribute, "")
    text = " ".join(value) if isinstance(value, list) and all(isinstance(tag, str) for tag in value) else str(value)
    return without_markup(text)[: MAX_TITLE if attribute == "title" else MAX_TEXT]


class _Postings(NamedTuple):
    """An entry for each time that a term occurs in a field."""

    terms: Ints
    rows: Ints
    # For each row, how many words it has that a query may not leave out.
    lengths: Ints = NO_INDICES


class _Reader:
    """Numbers terms as it meets them. Text is cut at its spaces, and each distinct chunk is read only once."""

    def __init__(self) -> None:
        self.terms: defaultdict[str, int] = defaultdict(count().__next__)

    def whole(self, terms: Sequence[Iterable[str]]) -> _Postings:
        return _Postings(*_numbered(terms, self.terms))

    def words(self, texts: Sequence[str]) -> _Postings:
        chunks: defaultdict[str, int] = defaultdict(count().__next__)
        numbers, rows = _numbered(map(str.split, texts), chunks)
        sizes = list[int]()

        def read(chunk: str) -> Iterable[str]:
            words, spellings = read_chunk(chunk)
            sizes.append(len(words) - sum(map(OPTIONAL.__contains__, words)))
            return chain(words, spellings)

        terms, holders = _numbered(map(read, chunks), self.terms)
        found, places = entries(offsets(np.bincount(holders, minlength=len(chunks))), numbers)
        return _Postings(terms[found], rows[places], np.bincount(rows, np.array(sizes)[numbers], len(texts)))


def _numbered(rows: Iterable[Iterable[str]], numbers: dict[str, int]) -> tuple[Ints, Ints]:
    """The number of each string, and its row."""
    found, ends, number_of = list[int](), [0], numbers.__getitem__
    for row in rows:
        found += map(number_of, row)
        ends.append(len(found))
    return np.array(found, np.int32), row_ids(np.array(ends))


class Segment:
    """Its items are called by their row, which is their place in `positions`."""

    def __init__(self, items: Sequence[Item], types: AttributeTypes) -> None:
        self.positions = np.array([item.position for item in items], np.int32)
        reader, ids = _Reader(), [item.key for item in items]
        names, mains, notes = zip(*(read_title(text_of(item, "title")) for item in items), strict=True)
        fields = [*map(reader.words, (mains, notes, ids)), reader.whole(names)]
        fields.append(reader.whole([(compact(id_),) for id_ in ids]))
        self.fields = {name: number for number, name in enumerate(searched_attributes(types), FIRST_ATTRIBUTE)}
        fields += (reader.words([text_of(item, name) for item in items]) for name in self.fields)
        self.title_lengths = fields[TITLE].lengths.clip(1, 255).astype(np.uint8)

        terms = sorted(reader.terms)
        numbers = np.empty(len(terms), np.int32)
        numbers[np.fromiter(map(reader.terms.__getitem__, terms), np.int32, len(terms))] = np.arange(len(terms))
        keys, counts, rows, is_word = [], [], [], np.zeros(len(terms), bool)
        for field, postings in enumerate(fields):
            held = numbers[postings.terms]
            # Sorting the term and the entry as one number is several times quicker than a stable `argsort`.
            order = np.sort(pair_codes(held, np.arange(len(held)))).astype(np.int32)
            distinct, times = np.unique(held, return_counts=True)
            keys.append(distinct.astype(np.int64) + field * len(terms))
            counts.append(times)
            rows.append(postings.rows[order])
            is_word[distinct] |= field in (TITLE, NOTES) or field >= FIRST_ATTRIBUTE
            if field == TITLE:
                starts = offsets(np.bincount(postings.rows, minlength=len(items)))
                self._places = np.minimum(order - starts[rows[TITLE]], PLACES - 2).astype(np.uint8)
        self._keys, self._indptr, self._rows = (
            np.concatenate(keys),
            offsets(np.concatenate(counts)),
            np.concatenate(rows),
        )
        correctable = [number for number in np.flatnonzero(is_word).tolist() if can_have_typos(terms[number])]
        self.vocabulary = Vocabulary(terms, np.array(correctable, np.int32))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def bytes(self) -> int:
        arrays = (self.positions, self.title_lengths, self._keys, self._indptr, self._rows, self._places)
        return self.vocabulary.bytes + sum(array.nbytes for array in arrays)

    def holders(self, fields: Sequence[int], spans: Spans) -> Ints:
        """The rows that have any of these terms in any of these fields. A row may be named more than once."""
        if not spans or not fields:
            return NO_INDICES
        return np.concatenate([NO_INDICES, *(self._rows[run] for run in self._runs(fields, spans))])

    def neighbors(self, first: Spans, second: Spans) -> Ints:
        """The rows whose title has one of the first terms right before one of the second."""
        before, after = self._in_titles(first) + 1, self._in_titles(second)
        few, many = sorted((before, after), key=len)
        many = np.sort(many, kind="stable")
        return np.asarray(few[many.take(np.searchsorted(many, few), mode="clip") == few] // PLACES)

    def _in_titles(self, spans: Spans) -> Ints:
        """For each time that one of the terms is in a title, the row and the place in it as one number."""
        found = (self._rows[run].astype(np.int64) * PLACES + self._places[run] for run in self._runs([TITLE], spans))
        return np.concatenate([NO_INDICES, *found])

    def _runs(self, fields: Sequence[int], spans: Spans) -> list[slice]:
        keys = np.add.outer(np.array(fields) * len(self.vocabulary), spans)
        bounds = self._indptr[self._keys.searchsorted(keys)].reshape(-1, 2)
        return [slice(first, stop) for first, stop in bounds[bounds[:, 0] < bounds[:, 1]].tolist()]
