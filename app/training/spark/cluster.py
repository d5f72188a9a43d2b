"""Rows go out to the executors as Parquet files, and what they learn comes back in the same way."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.ml.feature import Word2Vec
from pyspark.ml.functions import vector_to_array
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame, SparkSession

from app.engine.arrays import Floats, Sparse, offsets, row_ids, sparse
from app.engine.cluster import WordPlan
from app.engine.data.evidence import MatrixKind
from app.engine.data.state import DatasetState
from app.engine.similarity.nearest import NeighborWeighting
from app.errors import Problem
from app.training.spark import on_disk
from app.training.spark.similarities import nearest_items_query

# Each part of the work gets about this many rows, or words.
ROWS_A_BLOCK, WORDS_A_PARTITION = 1_000_000, 10_000_000
UNSHARED = "The executors do not see the driver's files. Name a folder that all the machines mount, with --staging."


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException) as error:
        if "FILE_NOT_EXIST" in str(error) or "FileNotFoundException" in str(error):
            raise Problem(UNSHARED) from error
        raise Problem(f"Spark failed: {' '.join(str(error).splitlines()[:2])[:500]}") from error


def location(path: Path) -> str:
    """A path as Spark takes it. It is not percent-encoded, since Hadoop does not decode a URI's escapes."""
    return f"file://{path.absolute()}"


def _parts(state: DatasetState, signal: MatrixKind) -> Iterator[Sparse]:
    return (part.matrix(signal, len(state.catalog)) for part in state.evidence_parts())


def _entries(state: DatasetState, signal: MatrixKind) -> Iterator[pl.DataFrame]:
    """Yields the matrix's entries in parts. Users and items are positions, the 32-bit ids that Spark's ALS needs."""
    first = 0
    for part in _parts(state, signal):
        yield pl.DataFrame({"user": row_ids(part.indptr) + first, "item": part.indices, "value": part.data})
        first += part.shape[0]


class SparkCluster:
    def __init__(self, session: SparkSession, folder: Path) -> None:
        self._session, self._folder = session, folder

    def _sent(self, tables: Iterable[pl.DataFrame]) -> DataFrame:
        (folder := self._folder / secrets.token_hex(4)).mkdir()
        for number, table in enumerate(tables):
            table.write_parquet(folder / f"{number}.parquet", compression="snappy")
        # Unless it is spread, a few small files would be the work of one core.
        return self._session.read.parquet(re.sub(r"([][*?{}\\])", r"\\\1", location(folder))).repartition(
            self._session.sparkContext.defaultParallelism
        )

    def _received(self, table: DataFrame) -> pl.DataFrame:
        table.write.parquet(location(folder := self._folder / secrets.token_hex(4)))
        if not (files := list(folder.glob("*.parquet"))):
            raise Problem(UNSHARED)
        return pl.read_parquet(files, glob=False)

    def matrix(self, state: DatasetState, signal: MatrixKind) -> Sparse:
        entries = state.item_stats.ratings if signal == "ratings" else int(state.item_stats.user_counts.sum())
        return on_disk.stacked(self._folder, _parts(state, signal), entries, len(state.catalog))

    def transposed(self, matrix: Sparse) -> Sparse:
        return on_disk.transposed(self._folder, matrix)

    @_explained()
    def nearest_items(
        self, state: DatasetState, signal: MatrixKind, weighting: NeighborWeighting, k: int | None
    ) -> tuple[Sparse, Floats]:
        query = self._session.sql(nearest_items_query(weighting, k), entries=self._sent(_entries(state, signal)))
        found, items = self._received(query).sort("item", "place"), len(state.catalog)
        indptr = offsets(np.bincount(found["item"].to_numpy(), minlength=items))
        nearest = sparse(found["weight"].to_numpy(), found["neighbor"].to_numpy(), indptr, items)
        return nearest, found["overlap"].to_numpy().astype(np.float32)

    @_explained()
    def item_factors(self, state: DatasetState, factors: int, alpha: float, penalty: float, iterations: int) -> Floats:
        # The result depends on the blocks, so they go by the data and not by the cluster.
        blocks = 2 + int(state.item_stats.user_counts.sum()) // ROWS_A_BLOCK
        als = ALS(rank=factors, maxIter=iterations, regParam=penalty, implicitPrefs=True, alpha=alpha, seed=0)
        model = als.setRatingCol("value").setNumBlocks(blocks).fit(self._sent(_entries(state, "evidence")))
        found, vectors = self._received(model.itemFactors), np.zeros((len(state.catalog), factors), np.float32)
        vectors[found["id"].to_numpy()] = found["features"].list.to_array(factors).to_numpy()
        return vectors

    @_explained()
    def word_vectors(self, documents: list[list[str]], plan: WordPlan) -> tuple[list[str], Floats]:
        learner = Word2Vec(
            vectorSize=plan.vector_size,
            windowSize=plan.window,
            minCount=plan.min_count,
            maxIter=plan.epochs,
            numPartitions=1 + sum(map(len, documents)) // WORDS_A_PARTITION,
            inputCol="words",
            seed=0,
        )
        model = learner.fit(self._sent([pl.DataFrame({"words": documents}, {"words": pl.List(pl.String)})]))
        table = model.getVectors().select("word", vector_to_array("vector", "float32").alias("vector"))  # type: ignore[arg-type]
        found = self._received(table).sort("word")
        return found["word"].to_list(), found["vector"].list.to_array(plan.vector_size).to_numpy()
