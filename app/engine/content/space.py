"""From features to the vectors of a content model: rarity, weights and length."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field
from scipy.sparse import hstack

from app.engine.arrays import (
    NO_INDICES,
    Floats,
    Ints,
    Sparse,
    padded,
    pair_codes,
    ratio,
    row_ids,
    row_totals,
    totals,
    with_values,
)
from app.engine.content.features import FEATURE_TYPES, RECORDS_AT_ONCE, Vocabulary, in_runs, inverse_frequency
from app.engine.content.informativeness import attribute_shares, surprise
from app.engine.content.pairing import commonest_pairs, pair_features, pair_names
from app.engine.content.text import TextForm, TextVectors, texts_of
from app.engine.data.catalog import AttributeTypes
from app.engine.fitting import FitContext, Fitted, Params
from app.errors import Invalid, choices
from app.values import MAX_NAMES, Attributes, without_repeats


class SpaceParams(Params):
    attributes: (
        Annotated[list[str], Field(min_length=1, max_length=MAX_NAMES), BeforeValidator(without_repeats)] | None
    ) = None
    """The attributes to use. By default, all but links and ids."""
    weights: Annotated[dict[str, Annotated[float, Field(ge=0, le=1e6)]], Field(max_length=MAX_NAMES)] = {}
    """A factor for each attribute's features. The default is 1."""
    item_norm: Literal["none", "l2", "attribute"] = "attribute"
    """`l2` gives each vector length 1. `attribute` first sizes each attribute by how much a match on it says."""
    idf: Literal["none", "inverse", "log"] = "log"
    """The weight of a feature that df of the m items have: 1, 1/df or ln(m/df)."""
    idf_at: Literal["scoring", "vectors"] = "vectors"
    """Once, in the product of profile and item; or on the item vectors, before their norm."""
    text: TextForm = "tfidf"
    """Text as counts of words, as the IDF-weighted mean of word vectors, or through a sentence encoder."""
    pairs: bool | Annotated[float, Field(ge=0, le=1e6)] = False
    """Add a feature for each two categories, tags or flags that an item has. A number is their weight."""

    def check_attributes(self, types: AttributeTypes) -> None:
        for name in [*(self.attributes or []), *self.weights]:
            if name not in types:
                raise Invalid(f"There is no attribute {name!r}. {choices(name, types)}")
            if types[name] not in FEATURE_TYPES:
                raise Invalid(f"{name!r} is of type {types[name]}, which has no features. Declare another type for it.")

    @property
    def weighs_attributes(self) -> bool:
        """Whether attributes count by how informative they are. With no IDF, rarity plays no part."""
        return self.item_norm == "attribute" and self.idf != "none"

    def chosen(self, types: AttributeTypes) -> AttributeTypes:
        return {name: type_ for name, type_ in types.items() if name in (self.attributes or types)}


class FeatureSpace:
    """Turns attributes into weighted vectors. Its features are the vocabulary's, and then any pairs of them."""

    def __init__(self, params: SpaceParams, fitted: Fitted) -> None:
        self.params, self.fitted = params, fitted
        self.vocabulary = Vocabulary.restored(fitted.metadata["vocabulary"])
        self.df, self.idf, self._pairs = (fitted.arrays[name] for name in ("df", "idf", "pairs"))
        self._text = TextVectors(fitted) if "text" in fitted.metadata else None

    @classmethod
    def fit(
        cls, params: SpaceParams, records: Sequence[Attributes], types: AttributeTypes, context: FitContext
    ) -> Self:
        types, dense = params.chosen(types), Fitted()
        if params.text != "tfidf" and (texts := texts_of(records, types)):
            text = TextVectors.fit(params.text, texts, context)
            (records, types), dense = text.substituted(records, types, params.item_norm == "attribute"), text.fitted
        vocabulary = Vocabulary.fit(records, types, scaled=True, split_lists=params.weighs_attributes)
        matrix = vocabulary.encode(records, types)
        df, pairs = totals(matrix.indices, None, matrix.shape[1]), NO_INDICES
        if params.pairs:
            commonness = df * vocabulary.pairable
            pairs = commonest_pairs(matrix, commonness)
            df = np.concatenate([df, totals(pair_features(matrix, commonness, pairs).indices, None, len(pairs))])
        countable = padded(vocabulary.countable, len(df), True)
        idf = np.where(countable, inverse_frequency(df, len(records), params.idf), 1)
        arrays = {**dense.arrays, "df": df, "idf": idf, "pairs": pairs}
        if params.weighs_attributes:
            arrays["shares"] = attribute_shares(vocabulary, matrix, df)
            arrays["surprise"] = np.where(countable, surprise(df, len(records)), 1)
        return cls(params, Fitted(arrays, {**dense.metadata, "vocabulary": asdict(vocabulary)}))

    @cached_property
    def names(self) -> list[str]:
        return self.vocabulary.names + pair_names(self.vocabulary.names, self._pairs)

    @cached_property
    def _groups(self) -> Ints:
        return padded(self.vocabulary.groups, len(self.df), len(self.vocabulary.blocks) + 2)

    @cached_property
    def _weights(self) -> Floats:
        blocks, of_pairs = self.vocabulary.blocks, float(self.params.pairs)
        weights = np.array([self.params.weights.get(block.name, 1.0) for block in blocks])
        if self.params.weighs_attributes:
            weights *= np.sqrt(self.fitted.arrays["shares"])
        if self.params.item_norm == "attribute":
            # Numbers keep their size, and together weigh half as much as one attribute.
            numbers = np.array([block.is_number for block in blocks], bool)
            weights[numbers] /= 2 * np.sqrt(numbers.sum())
            # Pairs weigh as much as the attributes that they are made of.
            of_pairs *= np.sqrt(len(np.unique(self.vocabulary.groups[self.vocabulary.pairable])))
        return padded(self.vocabulary.by_feature(weights), len(self.df), of_pairs)

    def _encoded(self, records: Sequence[Attributes], types: AttributeTypes) -> Sparse:
        if self._text:
            records, types = self._text.substituted(
                records, self.params.chosen(types), self.params.item_norm == "attribute"
            )
        matrix = self.vocabulary.encode(records, types)
        if not len(self._pairs):
            return matrix
        commonness = self.df[: matrix.shape[1]] * self.vocabulary.pairable
        return hstack([matrix, pair_features(matrix, commonness, self._pairs)], format="csr")

    def vectors(self, records: Sequence[Attributes], types: AttributeTypes) -> Sparse:
        """Records × features.

        Where attributes are weighed, each first gets a squared length of its features' summed surprise, up to 1.
        """
        if len(records) > RECORDS_AT_ONCE:
            return in_runs(self.vectors, records, types)
        matrix = self._encoded(records, types)
        values, features, item = matrix.data, matrix.indices, row_ids(matrix.indptr)
        if self.params.idf_at == "vectors":
            values = values * self.idf[features]
        if self.params.item_norm == "attribute":
            group = self._groups[features]
            _, part = np.unique(pair_codes(item, group), return_inverse=True)
            wanted: Floats | float = 1
            if self.params.weighs_attributes:
                wanted = totals(part, self.fitted.arrays["surprise"][features], 0).clip(max=1)
            factors = np.sqrt(ratio(wanted, totals(part, values**2, 0), 0))
            values = np.where(group == self.vocabulary.NUMBERS, values, values * factors[part])
        values = values * self._weights[features]
        if self.params.item_norm != "none":
            values = ratio(values, np.sqrt(row_totals(matrix, values**2))[item], 0)
        return with_values(matrix, values)

    def for_scoring(self, vectors: Sparse) -> Sparse:
        """The vectors as a measure compares them, without entries that are 0.

        With `idf_at: scoring` each side takes √idf, so that their product has it once.
        """
        values = vectors.data
        if self.params.idf_at == "scoring":
            values = values * np.sqrt(self.idf)[vectors.indices]
        # Likes and dislikes that cancel leave noise, which must not count as a feature.
        scored = with_values(vectors, np.where(np.abs(values) > 1e-13, values, 0)).copy()
        scored.eliminate_zeros()
        return scored
