"""The vectors behind the plain textbook figures: the current data, with no model, weights or scaling."""

from functools import partial

from scipy.sparse import vstack

from app.engine.content.features import Vocabulary
from app.engine.data.catalog import Catalog, UserIndex
from app.engine.data.evidence import Evidence, MatrixKind
from app.engine.data.settled import rows_of, settled
from app.engine.data.state import DatasetState
from app.engine.runtime.cache import DERIVED
from app.engine.similarity.patched import Base, Patched, PatchedVectors
from app.engine.similarity.vectors import Vectors
from app.values import Side


def plain_vectors(state: DatasetState, side: Side, on: str) -> Vectors:
    """A row for each user or item, of its ratings or, for any other `on`, of its attributes. They are cached."""
    if on == "ratings":
        return current_vectors(state, side, state.matrix_kind("ratings"))
    if side == "items":
        return DERIVED.get(state.catalog, None, partial(_of_attributes, state.catalog), _size)
    return DERIVED.get(state.user_index, state.user_index.revision, partial(_of_attributes, state.user_index), _size)


def current_vectors(state: DatasetState, side: Side, kind: MatrixKind) -> Vectors:
    """The rows or the columns of `state.matrix(kind)`. A write does not make them read every row again."""
    items = len(state.catalog)

    def build() -> Base:
        parts = [evidence.matrix(kind, items) for evidence in state.evidence_parts()]
        return Base(Vectors(vstack(parts, format="csr"), "users"))

    def patch() -> Vectors:
        base, _, changed = settled(state, ("vectors", kind), build, lambda base: _size(base.users))
        fresh = Evidence.of(rows_of(state.histories, changed), state.policy).matrix(kind, items)
        return PatchedVectors(Patched(base, changed, Vectors(fresh, "users"), len(state.user_index)), side)

    return DERIVED.get(state, (side, kind), patch, lambda vectors: 64 * (len(vectors) + vectors.width))


def _size(vectors: Vectors) -> int:
    """With the transposed and the centered copies that measures add."""
    return int(4 * 12 * vectors.rows.nnz + 64 * (len(vectors) + vectors.width))


def _of_attributes(owner: Catalog | UserIndex) -> Vectors:
    records, types = owner.attributes, owner.types
    return Vectors(Vocabulary.fit(records, types, scaled=False).encode(records, types), "complete")
