"""The vectors behind the plain textbook figures: the current data, with no model, weights or scaling."""

from functools import partial

from app.engine.content.features import Vocabulary
from app.engine.data.catalog import Catalog, UserIndex
from app.engine.data.state import DatasetState
from app.engine.runtime.cache import DERIVED
from app.engine.similarity.vectors import Vectors
from app.values import Side


def plain_vectors(state: DatasetState, side: Side, on: str) -> Vectors:
    """A row for each user or item, of its ratings or, for any other `on`, of its attributes. They are cached."""
    if on == "ratings":
        return DERIVED.get(state, side, partial(_of_ratings, state, side), _size)
    if side == "items":
        return DERIVED.get(state.catalog, None, partial(_of_attributes, state.catalog), _size)
    return DERIVED.get(state.user_index, state.user_index.revision, partial(_of_attributes, state.user_index), _size)


def _size(vectors: Vectors) -> int:
    """With the transposed and the centered copies that measures add."""
    return int(4 * 12 * vectors.rows.nnz + 64 * (len(vectors) + vectors.width))


def _of_ratings(state: DatasetState, side: Side) -> Vectors:
    by_user = state.matrix(state.matrix_kind("ratings"))
    return Vectors(by_user, "users") if side == "users" else Vectors(by_user.T.tocsr(), "items", by_user)


def _of_attributes(owner: Catalog | UserIndex) -> Vectors:
    records, types = owner.attributes, owner.types
    return Vectors(Vocabulary.fit(records, types, scaled=False).encode(records, types), "complete")
