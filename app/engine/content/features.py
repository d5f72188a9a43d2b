"""Attributes as vectors. A vocabulary is fixed when it is fitted, and can then encode any later item."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import hstack, vstack

from app.engine.arrays import Floats, Ints, Mask, Sparse, offsets, sparse
from app.engine.content.plain_text import folded, without_markup
from app.engine.data.catalog import AttributeTypes
from app.engine.data.outliers import usual_numbers
from app.values import DAY, Attributes, AttributeType, as_time

FEATURE_TYPES = ("category", "tags", "number", "flag", "text", "time", "vector")
MAX_TERMS = 100_000
# Encoding takes many times the memory of its result, so it goes in runs of this many records.
RECORDS_AT_ONCE = 5000
# A larger number enters as this, so that sums of squares stay finite.
LARGEST = 1e18
# A category holds lists if over this share of its compound values have a part that is a value by itself.
LISTS_WITH_KNOWN_MEMBER = 0.25
_LIST_SEPARATOR = re.compile(r"[;|]|,(?!\d)")
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Vowel signs of Indic and Thai scripts belong to their words, although they are not letters.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0e7f]){{2,}}")
_FILLER = re.compile(
    "an|and|are|as|at|be|but|by|for|from|has|have|he|her|him|his|in|into|is|it|its|of|on|or|she|"
    "that|the|their|them|they|this|to|was|when|while|who|with"
)


def words(text: str) -> list[str]:
    """The text's words in lower case and in order, without markup, accents, single letters and English filler words."""
    return [word for word in _WORD.findall(folded(without_markup(text))) if not _FILLER.fullmatch(word)]


def in_runs(
    encode: Callable[[Sequence[Attributes], AttributeTypes], Sparse],
    records: Sequence[Attributes],
    types: AttributeTypes,
) -> Sparse:
    starts = range(0, len(records), RECORDS_AT_ONCE)
    return vstack([encode(records[start : start + RECORDS_AT_ONCE], types) for start in starts], format="csr")


@dataclass(frozen=True)
class Block:
    """The features of one attribute."""

    name: str
    type: AttributeType
    width: int = 1
    terms: list[str] = field(default_factory=list)
    # A number enters as (x − center) / spread, held between −1 and 1. With no spread it enters as it is.
    center: float = 0
    spread: float | None = None
    # Whether a category's values are lists, such as "Terry Pratchett, Neil Gaiman", whose members are its terms.
    is_list: bool = False

    @classmethod
    def fit(
        cls, name: str, type_: AttributeType, records: Sequence[Attributes], scaled: bool, split_lists: bool
    ) -> Self:
        values = [record[name] for record in records if name in record]
        if type_ in ("category", "tags", "text"):
            is_list = split_lists and type_ == "category" and _are_lists(set(values))
            counts = Counter(term for value in values for term in dict.fromkeys(_terms(type_, value, is_list)))
            terms = sorted(term for term, _ in counts.most_common(MAX_TERMS))
            return cls(name, type_, len(terms), terms, is_list=is_list)
        if type_ == "vector":
            return cls(name, type_, max(map(len, values), default=0))
        numbers = np.array([_number(type_, value) for value in values])
        if np.isin(numbers, (0, 1)).all():
            return cls(name, "flag" if type_ == "number" else type_)
        if not scaled:
            return cls(name, type_)
        usual = usual_numbers(numbers)
        return cls(name, type_, center=float(usual.mean()), spread=2 * float(usual.std()) or 1)

    @property
    def is_number(self) -> bool:
        return self.type in ("number", "time")

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def names(self) -> list[str]:
        if self.type == "vector":
            return [f"{self.name}[{k + 1}]" for k in range(self.width)]
        if self.type in ("number", "flag", "time"):
            return [self.name]
        return [f"{self.name}{':' if self.type == 'text' else '='}{term}" for term in self.terms]

    def encode(self, records: Sequence[Attributes]) -> Sparse:
        """Records × this attribute's features. A term that the fit did not see is left out."""
        if self.type == "vector":
            table = np.zeros((len(records), self.width))
            for row, record in zip(table, records, strict=True):
                vector = record.get(self.name, ())[: self.width]
                row[: len(vector)] = vector
            return Sparse(table)
        rows = [self._entries(record[self.name]) if self.name in record else {} for record in records]
        data = np.array([value for row in rows for value in row.values()], np.float64)
        if self.spread is not None:
            data = ((data - self.center) / self.spread).clip(-1, 1)
        matrix = sparse(data, [column for row in rows for column in row], offsets([len(r) for r in rows]), self.width)
        matrix.eliminate_zeros()
        return matrix

    def _entries(self, value: Any) -> dict[int, Any]:
        if self.type in ("number", "flag", "time"):
            return {0: _number(self.type, value)}
        terms = _terms(self.type, value, self.is_list)
        columns = [self._columns[term] for term in terms if term in self._columns]
        return Counter(columns) if self.type == "text" else dict.fromkeys(columns, 1)


def _members(value: str) -> list[str]:
    return [member for part in _LIST_SEPARATOR.split(value) if (member := part.strip())]


def _are_lists(values: set[str]) -> bool:
    """Whether the parts of compound values also occur alone. Those of "Austen, Jane" or "Paris, Texas" seldom do."""
    compounds = [members for value in values if len(members := _members(value)) > 1]
    return sum(not values.isdisjoint(members) for members in compounds) > LISTS_WITH_KNOWN_MEMBER * len(compounds)


def _terms(type_: AttributeType, value: Any, is_list: bool) -> list[str]:
    if is_list:
        return _members(value)
    return words(value) if type_ == "text" else value if type_ == "tags" else [value]


def _number(type_: AttributeType, value: Any) -> float:
    """A time enters as a year with a fraction."""
    return 1970 + as_time(value) / (365.2425 * DAY) if type_ == "time" else max(-LARGEST, min(float(value), LARGEST))


@dataclass(frozen=True)
class Vocabulary:
    """The features of all attributes, as one block of columns for each."""

    blocks: list[Block]
    # The attributes' types when it was fitted.
    types: AttributeTypes

    FLAGS: ClassVar[int] = 0
    NUMBERS: ClassVar[int] = 1

    @classmethod
    def fit(cls, records: Sequence[Attributes], types: AttributeTypes, scaled: bool, split_lists: bool = False) -> Self:
        """`scaled` standardises numbers. `split_lists` reads a category whose values are lists as their members."""
        usable = {name: type_ for name, type_ in types.items() if type_ in FEATURE_TYPES}
        return cls([Block.fit(name, type_, records, scaled, split_lists) for name, type_ in usable.items()], usable)

    @classmethod
    def restored(cls, document: dict[str, Any]) -> Self:
        return cls([Block(**block) for block in document["blocks"]], document["types"])

    @cached_property
    def names(self) -> list[str]:
        return [name for block in self.blocks for name in block.names()]

    def by_feature(self, values: ArrayLike) -> Any:
        """Repeats each block's value once for each of its features."""
        return np.repeat(values, np.array([block.width for block in self.blocks], int))

    @cached_property
    def countable(self) -> Mask:
        """The features that IDF applies to. It would erase numbers and vectors, since nearly every item has them."""
        countable: Mask = self.by_feature([block.type not in ("number", "time", "vector") for block in self.blocks])
        return countable

    @cached_property
    def pairable(self) -> Mask:
        return np.asarray(self.by_feature([block.type in ("category", "tags", "flag") for block in self.blocks]), bool)

    @cached_property
    def groups(self) -> Ints:
        """The attribute of each feature. Flags, which often spell out one list of tags, are one group; numbers too."""
        shared = {"flag": self.FLAGS, "number": self.NUMBERS, "time": self.NUMBERS}
        return np.asarray(self.by_feature([shared.get(b.type, k + 2) for k, b in enumerate(self.blocks)]), np.int64)

    def encode(self, records: Sequence[Attributes], types: AttributeTypes) -> Sparse:
        """Records × features.

        An attribute whose type has changed since the fit is left out, as its values no longer fit its features.
        """
        if len(records) > RECORDS_AT_ONCE:
            return in_runs(self.encode, records, types)
        blank: list[Attributes] = [{}] * len(records)
        parts = [
            block.encode(records if types.get(block.name) == self.types[block.name] else blank) for block in self.blocks
        ]
        return hstack([sparse(np.zeros(0), [], np.zeros(len(records) + 1), 0), *parts], format="csr").sorted_indices()


def inverse_frequency(df: Floats, documents: int, form: str) -> Floats:
    """For features that `df` of the documents have: 1 / df (`inverse`), ln(documents / df) (`log`) or 1."""
    counted = np.maximum(df, 1)
    return 1 / counted if form == "inverse" else np.log(documents / counted) if form == "log" else np.ones(len(df))
