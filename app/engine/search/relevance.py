"""How well each item of a segment matches a query.

An item's relevance depends on its own text alone, and on no count over the catalog. So an edit changes no other item's
score, and a score tells nothing of items or attributes that the caller may not see.
"""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Ints, Mask
from app.engine.search.segment import ID, MAX_TITLE, NOTES, TITLE, WHOLE_ID, WHOLE_TITLE, Segment
from app.engine.search.vocabulary import Spans
from app.engine.search.words import (
    OPTIONAL,
    UNSPACED,
    can_have_typos,
    compact,
    digits_of,
    inflections,
    other_numerals,
    words_of,
)

MAX_WORDS = 16
MAX_WORD_LENGTH = 40
# What a word counts for, in percent, by where it is found.
IN_TITLE, IN_NOTES, IN_ID, IN_TEXT = 100, 85, 50, 30
IN_ATTRIBUTE = {"id": 70, "category": 60, "tags": 60, "text": IN_TEXT}
# That is multiplied by how it is spelt there.
EXACT, OTHER_FORM, COMPOUND, PREFIX, EARLIER_PREFIX = 1.0, 0.96, 0.96, 0.9, 0.7
ONE_TYPO, TYPO_IN_PREFIX, TWO_TYPOS = 0.55, 0.48, 0.4
# A shorter word is nearly always the start of a longer one, and starts too many words of a long text.
MIN_WORD = 3
MIN_FOR_TYPO, MIN_FOR_TWO_TYPOS = 4, 8

# Relevance is counted in thousandths: the mean of the words' percentages, times this, and then the bonuses.
FULL_RELEVANCE, PER_PERCENT = 1000, 7
# For the share of the title's words that the query has, and for having them all.
COVERAGE, COMPLETE = 80, 100
# For being how the title starts, and for having the last two words of the query side by side.
START, PHRASE = 70, 40
# The least for a title that starts within one typo of the text, and for one that is all within one typo of it.
NEAR_START = round(ONE_TYPO * IN_TITLE * PER_PERCENT) + COVERAGE // 2
NEAR_TITLE = round(ONE_TYPO * IN_TITLE * PER_PERCENT) + COVERAGE + COMPLETE
# These two are further above any other match than a user's taste can make up for.
EXACT_ID, EXACT_TITLE = 1250, 1650
# A plain number is more likely meant as a word of a title, as in "2001". It still outranks the ids that start with it.
NUMBER_AS_ID = 570


class Tolerance(IntEnum):
    NO_TYPOS = 0
    TYPOS = 1
    TYPOS_IN_SHORT_WORDS = 2


class SearchText(NamedTuple):
    words: list[str]
    whole: str

    @classmethod
    def of(cls, text: str) -> "SearchText":
        # Half of a surrogate pair, which JSON can carry, is no text.
        text = text.encode(errors="replace").decode()
        return cls(words_of(text)[:MAX_WORDS], compact(text))


class _Spelling(NamedTuple):
    """Terms that a word of the query may stand for."""

    spans: Spans
    quality: float
    is_whole_word: bool = True
    # Where it is not sought, by the percentages of those fields.
    skipped: tuple[int, ...] = ()


class Matcher:
    """Matches one text in one segment. `types` has the attributes that may be searched."""

    def __init__(self, segment: Segment, text: SearchText, types: Mapping[str, str]) -> None:
        self._segment, self._vocabulary, self._text = segment, segment.vocabulary, text
        self._fields = {IN_TITLE: [TITLE], IN_NOTES: [NOTES], IN_ID: [ID]}
        for name, field in segment.fields.items():
            if name in types:
                self._fields.setdefault(IN_ATTRIBUTE[types[name]], []).append(field)

    def relevance(self, tolerance: Tolerance) -> Ints:
        """For each row, in thousandths. It is 0 unless the item has every word, or its title or id is the text."""
        segment, vocabulary, whole = self._segment, self._vocabulary, self._text.whole
        relevance = self._of_words(tolerance)
        starts = self._titles(vocabulary.starting(whole))
        if tolerance and len(whole) >= MIN_FOR_TYPO:
            # The text is compared with the start of each title, which forgives a typo at a space or in a short word.
            meant = self._meant_starts()
            starts |= self._titles([span for prefix in meant for span in vocabulary.starting(prefix)])
            for rows, least in ((starts, NEAR_START), (self._titles(vocabulary.exactly(meant)), NEAR_TITLE)):
                np.maximum(relevance, rows * np.int16(least), out=relevance)
        relevance += (starts & (relevance > 0)) * np.int16(START)
        exact = vocabulary.exactly([whole])
        ids, titles = segment.holders([WHOLE_ID], exact), segment.holders([WHOLE_TITLE], exact)
        if OPTIONAL.intersection(self._text.words[:1]):
            # "The m" is on its way to "The Mummy", and does not mean "Them".
            titles = titles[relevance[titles] > 0]
        # Of two exact titles, such as "It" and "I.T.", the one with the very words of the query is a little ahead.
        of_titles = (
            EXACT_TITLE + relevance[titles] // 4 - COVERAGE * (segment.title_lengths[titles] > len(self._text.words))
        )
        relevance[ids] = np.maximum(relevance[ids], NUMBER_AS_ID if whole.isdigit() else EXACT_ID)
        relevance[titles] = of_titles
        return relevance

    def _meant_starts(self) -> list[str]:
        """What the whole text could be but for one typo. Its digits are taken as they are, and so is a single code."""
        words, whole = self._text
        is_code = len(words) == 1 and not can_have_typos(whole)
        if is_code or len(whole) > MAX_TITLE or UNSPACED.search(whole):
            return []
        return [start for start in self._vocabulary.corrections(whole) if digits_of(start) == digits_of(whole)]

    def _titles(self, spans: Spans) -> Mask:
        found = np.zeros(len(self._segment), bool)
        found[self._segment.holders([WHOLE_TITLE], spans)] = True
        return found

    def _of_words(self, tolerance: Tolerance) -> Ints:
        words, size = self._text.words, len(self._segment)
        total, covered, matches = np.zeros(size, np.int16), np.zeros(size, np.uint8), np.full(size, bool(words))
        are_all_optional = OPTIONAL.issuperset(words)
        # The longest word is the likeliest to rule every item out, which ends the work.
        for place in sorted(range(len(words)), key=lambda place: -len(words[place])):
            percent, is_in_title = self._of_word(place, tolerance)
            if are_all_optional or words[place] not in OPTIONAL:
                matches &= percent > 0
                covered += is_in_title
            else:
                np.maximum(percent, np.uint8(IN_TITLE * EARLIER_PREFIX), out=percent)
            if not matches.any():
                break
            total += percent
        relevance: Ints = total * matches * np.int16(PER_PERCENT) // np.int16(max(len(words), 1))
        rows = np.flatnonzero(matches & (covered > 0))
        share = np.minimum(covered[rows] / self._segment.title_lengths[rows], 1)
        relevance[rows] += (COVERAGE * share + COMPLETE * (share == 1)).astype(np.int16)
        if len(words) > 1 and len(rows):
            phrases = np.unique(self._as_phrase(*words[-2:]))
            relevance[phrases[matches[phrases]]] += PHRASE
        return relevance

    def _of_word(self, place: int, tolerance: Tolerance) -> tuple[Ints, Ints]:
        """For each row, the percentage of its best match for this word, and how many words of the title that is."""
        segment, word = self._segment, self._text.words[place]
        percent, in_title = np.zeros((2, len(segment)), np.uint8)
        found = [(IN_TITLE * COMPOUND, in_two := self._as_two_words(word))]
        for spelling in chain(self._spellings(place), self._corrections(place, tolerance)):
            for weight, fields in self._fields.items():
                if weight not in spelling.skipped:
                    found.append((weight * spelling.quality, rows := segment.holders(fields, spelling.spans)))
                    if weight == IN_TITLE and spelling.is_whole_word:
                        in_title[rows] = 1
        in_title[in_two] = 2
        for value, rows in sorted(found, key=lambda each: each[0]):
            percent[rows] = round(value)
        return percent, in_title

    def _spellings(self, place: int) -> Iterator[_Spelling]:
        words, vocabulary = self._text.words, self._vocabulary
        word, is_last = words[place], place == len(words) - 1
        is_unspaced = bool(UNSPACED.match(word))
        is_long = len(word) >= MIN_WORD
        # One or two letters alone are more likely the start of a word than the "St" of "St. Elmo's Fire".
        is_word = is_long or len(words) > 1
        yield _Spelling(vocabulary.exactly([word]), EXACT if is_word else OTHER_FORM, is_word)
        yield _Spelling(vocabulary.exactly(inflections(word)), OTHER_FORM)
        if len(words) > 1:
            yield _Spelling(vocabulary.exactly(other_numerals(word)), OTHER_FORM, True, (IN_ID, IN_TEXT))
        if is_unspaced:
            yield _Spelling(vocabulary.starting(word), EXACT, False)
        elif is_last:
            skipped = () if is_long else (IN_TEXT,) if len(words) == 1 else (IN_TEXT, IN_ID)
            yield _Spelling(vocabulary.starting(word), PREFIX, False, skipped)
        elif is_long and word not in OPTIONAL:
            yield _Spelling(vocabulary.starting(word), EARLIER_PREFIX, False, (IN_TEXT,))
        for first, (before, after) in enumerate(pairwise(words)):
            if place in (first, first + 1) and before not in OPTIONAL:
                yield _Spelling(vocabulary.exactly([before + after, *inflections(before + after)]), COMPOUND)
                if first == len(words) - 2:
                    yield _Spelling(vocabulary.starting(before + after), COMPOUND * PREFIX, False, (IN_TEXT,))

    def _corrections(self, place: int, tolerance: Tolerance) -> Iterator[_Spelling]:
        words, near = self._text.words, self._vocabulary.near
        word, shortest = words[place], MIN_FOR_TYPO
        if tolerance == Tolerance.TYPOS_IN_SHORT_WORDS:
            # Beside a long word, which leaves few items, even two letters are enough to go by.
            shortest -= 2 if max(map(len, words)) >= MIN_FOR_TYPO else 1
        if not tolerance or not shortest <= len(word) <= MAX_WORD_LENGTH or not can_have_typos(word):
            return
        skipped = (IN_ID,) if len(word) >= MIN_FOR_TYPO else (IN_ID, IN_TEXT)
        yield _Spelling(near(word, 1), ONE_TYPO, True, skipped)
        if place == len(words) - 1 and len(word) > shortest:
            yield _Spelling(near(word, 1, as_prefix=True), TYPO_IN_PREFIX, False, (IN_ID, IN_TEXT))
        if len(word) >= MIN_FOR_TWO_TYPOS:
            yield _Spelling(near(word, 2), TWO_TYPOS, True, skipped)

    def _as_phrase(self, before: str, after: str) -> Ints:
        """The rows whose title has these words in a row, or as one word."""
        segment, exactly, endings = self._segment, self._vocabulary.exactly, [after, *inflections(after)]
        if before in OPTIONAL or after in OPTIONAL:
            return NO_INDICES
        joined = segment.holders([TITLE], exactly(before + ending for ending in endings))
        first, second = exactly([before]), exactly([*endings, *other_numerals(after)])
        return np.concatenate([joined, segment.neighbors(first, second) if first and second else NO_INDICES])

    def _as_two_words(self, word: str) -> Ints:
        """The rows whose title has the word with a space in it, as "Tea cup" has `teacup`."""
        found, exactly = [NO_INDICES], self._vocabulary.exactly
        for cut in range(1, len(word)) if MIN_WORD < len(word) <= MAX_WORD_LENGTH else ():
            start, end = word[:cut], word[cut:]
            if start not in OPTIONAL and (first := exactly([start])) and (second := exactly([end, *inflections(end)])):
                found.append(self._segment.neighbors(first, second))
        return np.concatenate(found)
