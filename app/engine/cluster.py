"""The parts of training that other machines can do."""

from typing import NamedTuple, Protocol

from app.engine.arrays import Floats, Sparse
from app.engine.data.evidence import MatrixKind
from app.engine.data.state import DatasetState
from app.engine.similarity.nearest import NeighborWeighting


class WordPlan(NamedTuple):
    """The settings of skip-gram Word2Vec."""

    vector_size: int
    window: int
    min_count: int
    epochs: int


class Cluster(Protocol):
    """None of these holds all of a dataset's rows in this process's memory."""

    def matrix(self, state: DatasetState, signal: MatrixKind) -> Sparse:
        """As `DatasetState.matrix`, on disk."""

    def transposed(self, matrix: Sparse) -> Sparse: ...

    def nearest_items(
        self, state: DatasetState, signal: MatrixKind, weighting: NeighborWeighting, k: int | None
    ) -> tuple[Sparse, Floats]:
        """As `Weighing.nearest`."""

    def item_factors(self, state: DatasetState, factors: int, alpha: float, penalty: float, iterations: int) -> Floats:
        """Of implicit ALS, in which a row's penalty is multiplied by the number of its positive entries."""

    def word_vectors(self, documents: list[list[str]], plan: WordPlan) -> tuple[list[str], Floats]: ...
