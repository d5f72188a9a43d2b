"""The terms of an index in alphabetical order, so that those with one prefix have consecutive numbers."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import tantivy

from app.engine.arrays import Ints

# Runs of consecutive terms, each as its first number and the one after its last.
Spans = list[tuple[int, int]]
LAST_CHARACTER = chr(0x10FFFF)
SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("word", tokenizer_name="raw", index_option="basic")
    .add_unsigned_field("number", fast=True)
    .build()
)


class Vocabulary:
    def __init__(self, terms: list[str], correctable: Ints) -> None:
        """`terms` is sorted. A typo is corrected only to one of those whose numbers are in `correctable`."""
        self._terms, self._correctable = np.array(terms, np.dtypes.StringDType()), correctable

    def __len__(self) -> int:
        return len(self._terms)

    @property
    def bytes(self) -> int:
        return 32 * len(self._terms) + 30 * len(self._correctable)

    def exactly(self, words: Iterable[str]) -> Spans:
        found = ((bisect_left(self._terms, word), word) for word in words)
        return [(at, at + 1) for at, word in found if at < len(self._terms) and self._terms[at] == word]

    def starting(self, prefix: str) -> Spans:
        first = bisect_left(self._terms, prefix)
        if first == len(self._terms) or not self._terms[first].startswith(prefix):
            return []
        return [(first, bisect_left(self._terms, prefix + LAST_CHARACTER, first))]

    def corrections(self, prefix: str) -> set[str]:
        """The prefixes within one typo that a term could have. `near` would name each of thousands of titles."""
        terms, prefixes = self._terms, set[str]()
        for at in range(len(prefix)):
            start, rest = prefix[:at], prefix[at:]
            if not (spans := self.starting(start)):
                break
            prefixes |= {start + rest[1:], start + rest[:2][::-1] + rest[2:]}
            # Only the letters that follow `start` in some term are tried in this place.
            place, stop = spans[0]
            place += terms[place] == start
            while place < stop:
                longer = terms[place][: at + 1]
                prefixes |= {longer + rest, longer + rest[1:]}
                place = bisect_left(terms, longer + LAST_CHARACTER, place, stop)
        return {each for each in prefixes if self.starting(each)}

    def near(self, word: str, typos: int, as_prefix: bool = False) -> Spans:
        """The words within so many typos. A typo is a letter that is wrong, missing, extra or swapped with the next."""
        query = tantivy.Query.fuzzy_term_query(SCHEMA, "word", word, typos, prefix=as_prefix)
        # Tantivy sets memory aside for as many hits as are asked for, so it is first asked for few.
        hits = self.speller.search(query, limit := 1000, count=False, order_by_field="number").hits
        if len(hits) == limit:
            hits = self.speller.search(query, len(self._correctable), count=False, order_by_field="number").hits
        return [(number, number + 1) for number, _ in hits]

    @cached_property
    def speller(self) -> tantivy.Searcher:
        """A Tantivy index in memory, with one document for each word."""
        index = tantivy.Index(SCHEMA)
        index.config_reader("manual")
        writer = index.writer(num_threads=1)
        for number, word in zip(self._correctable.tolist(), self._terms[self._correctable].tolist(), strict=True):
            document = tantivy.Document()
            document.add_text("word", word)
            document.add_unsigned("number", number)
            writer.add_document(document)
        writer.commit()
        index.reload()
        return index.searcher()
