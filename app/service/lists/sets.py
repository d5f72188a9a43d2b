"""Plain measures over sets of users or items."""

from typing import Annotated, Literal, NotRequired, Self, cast

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from app.engine.models.plain_vectors import plain_vectors
from app.engine.similarity import proximity as linkages
from app.engine.similarity.measures import MeasureName
from app.engine.similarity.vectors import Vectors
from app.service.lists.neighbors import On
from app.service.runtime.loaded import LoadedDataset
from app.values import Id, Side, Strict

Members = Annotated[list[Id], Field(min_length=1, max_length=500)]
ALIASES: dict[str, linkages.Linkage] = {"mean": "average", "minimum": "complete"}


class PlainMeasure(Strict):
    measure: MeasureName = "cosine"
    on: On = "ratings"
    min_overlap: Annotated[int, Field(ge=0, le=1_000_000_000)] = 0


class MatrixFormat(Strict):
    format: Literal["json", "csv"] | None = None
    """The default follows the Accept header."""


class MatrixRequest(PlainMeasure, MatrixFormat):
    users: Members | None = None
    items: Members | None = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.users is None) == (self.items is None):
            raise ValueError("give either users or items")
        return self


class ProximityRequest(PlainMeasure):
    items: Members
    others: Members | None = None
    linkage: Literal["single", "complete", "average", "centroid", "mean", "minimum"] = "average"
    """The most alike pair, the least alike (also `minimum`), the mean of all (also `mean`), or the two centroids."""

    @model_validator(mode="after")
    def _enough_items(self) -> Self:
        if self.others is None and (self.linkage == "centroid" or len(set(self.items)) < 2):
            raise ValueError("give others: without them it takes two items, and a linkage other than centroid")
        return self


class SimilarityMatrix(TypedDict):
    measure: str
    ids: list[str]
    values: list[list[float | None]]
    overlap: list[list[int]]


class ProximityReply(TypedDict):
    measure: str
    linkage: str
    value: float | None
    pairs: int
    undefined: int
    reason: NotRequired[str]


def _vectors(loaded: LoadedDataset, side: Side, keys: list[str], on: On) -> Vectors:
    positions = [loaded.user(key) if side == "users" else loaded.item(key).position for key in keys]
    if (side, on) == ("items", "ratings"):
        positions = list(map(loaded.state.product_of, positions))
    return plain_vectors(loaded.state, side, on).chosen(positions)


def matrix(loaded: LoadedDataset, request: MatrixRequest) -> SimilarityMatrix:
    keys = request.users or request.items or []
    vectors = _vectors(loaded, "users" if request.users else "items", keys, request.on)
    values, overlap = linkages.compared(request.measure, vectors, vectors, request.min_overlap)
    cells = np.where(np.isnan(values), np.array(None), values).tolist()
    return {"measure": request.measure, "ids": keys, "values": cells, "overlap": overlap.astype(int).tolist()}


def as_csv(reply: SimilarityMatrix) -> str:
    from app.formats.writing.csv_output import csv_text

    return csv_text(
        [["id", *reply["ids"]], *([key, *row] for key, row in zip(reply["ids"], reply["values"], strict=True))]
    )


def proximity(loaded: LoadedDataset, request: ProximityRequest) -> ProximityReply:
    these = _vectors(loaded, "items", list(dict.fromkeys(request.items)), request.on)
    those = _vectors(loaded, "items", list(dict.fromkeys(request.others)), request.on) if request.others else None
    linkage = ALIASES.get(request.linkage) or cast(linkages.Linkage, request.linkage)
    value, pairs, undefined = linkages.proximity(request.measure, linkage, these, those, request.min_overlap)
    reply = ProximityReply(measure=request.measure, linkage=linkage, value=value, pairs=pairs, undefined=undefined)
    if value is None:
        reply["reason"] = "the measure is undefined for every pair"
    return reply
