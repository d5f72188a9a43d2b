"""From features to the vectors of a content model: rarity, weights and length."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from app.engine.arrays import Arrays, Floats, Sparse, owners, ratio, row_totals, totals, with_values
from app.engine.catalog import AttributeTypes
from app.engine.features import FEATURE_TYPES, Vocabulary, inverse_frequency
from app.errors import Invalid, choices
from app.values import Attributes


class SpaceParams(BaseModel):
    attributes: Annotated[list[str], Field(min_length=1)] | None = None
    """The attributes to use. By default, all but links and ids."""
    weights: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = {}
    """A factor for each attribute's features. The default is 1."""
    item_norm: Literal["none", "l2", "attribute"] = "attribute"
    """`l2` gives each vector length 1. `attribute` first does so for each attribute, so that each has an equal say."""
    idf: Literal["none", "inverse", "log"] = "log"
    """The weight of a feature that df of the m items have: 1, 1/df or ln(m/df)."""
    idf_at: Literal["scoring", "vectors"] = "vectors"
    """Once, in the product of profile and item; or on the item vectors, before their norm."""

    def check_attributes(self, types: AttributeTypes) -> None:
        for name in [*(self.attributes or []), *self.weights]:
            if name not in types:
                raise Invalid(f"There is no attribute {name!r}. {choices(name, types)}")
            if types[name] not in FEATURE_TYPES:
                raise Invalid(f"{name!r} is of type {types[name]}, which has no features. Declare another type for it.")


@dataclass(frozen=True)
class FeatureSpace:
    params: SpaceParams
    vocabulary: Vocabulary
    df: Floats
    idf: Floats

    @classmethod
    def fit(cls, params: SpaceParams, records: Sequence[Attributes], types: AttributeTypes) -> Self:
        chosen = {name: type_ for name, type_ in types.items() if name in (params.attributes or types)}
        vocabulary = Vocabulary.fit(records, chosen, scaled=True)
        df = totals(vocabulary.encode(records, types).indices, None, len(vocabulary.names))
        idf = np.where(vocabulary.countable, inverse_frequency(df, len(records), params.idf), 1)
        return cls(params, vocabulary, df, idf)

    @classmethod
    def restored(cls, params: SpaceParams, arrays: Arrays, facts: dict[str, Any]) -> Self:
        return cls(params, Vocabulary.restored(facts["vocabulary"]), arrays["df"], arrays["idf"])

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"df": self.df, "idf": self.idf}, {"vocabulary": asdict(self.vocabulary)}

    @cached_property
    def _weights(self) -> Floats:
        weights = np.array([self.params.weights.get(block.name, 1.0) for block in self.vocabulary.blocks])
        if self.params.item_norm == "attribute":
            # Numbers keep their size, and together weigh half as much as one attribute.
            numbers = np.array([block.is_number for block in self.vocabulary.blocks], bool)
            weights[numbers] /= 2 * np.sqrt(numbers.sum())
        by_feature: Floats = self.vocabulary.by_feature(weights)
        return by_feature

    def vectors(self, records: Sequence[Attributes], types: AttributeTypes) -> Sparse:
        matrix = self.vocabulary.encode(records, types)
        values, features = matrix.data, matrix.indices
        if self.params.idf_at == "vectors":
            values = values * self.idf[features]
        if self.params.item_norm == "attribute":
            group = self.vocabulary.groups[features]
            _, part = np.unique(owners(matrix.indptr).astype(np.int64) << 32 | group, return_inverse=True)
            values = np.where(
                group == self.vocabulary.NUMBERS, values, ratio(values, np.sqrt(totals(part, values**2, 0))[part], 0)
            )
        values = values * self._weights[features]
        if self.params.item_norm != "none":
            values = ratio(values, np.sqrt(row_totals(matrix, values**2))[owners(matrix.indptr)], 0)
        return with_values(matrix, values)

    def for_scoring(self, vectors: Sparse) -> Sparse:
        """With `idf_at: scoring` each side takes √idf, so that their product has it once."""
        values = vectors.data
        if self.params.idf_at == "scoring":
            values = values * np.sqrt(self.idf)[vectors.indices]
        # Likes and dislikes that cancel leave noise, which must not count as a feature.
        scored = with_values(vectors, np.where(np.abs(values) > 1e-13, values, 0)).copy()
        scored.eliminate_zeros()
        return scored
