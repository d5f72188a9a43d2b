"""Word2Vec by Spark's own library. The documents and the vectors pass through Parquet files in the staging folder."""

import re
from pathlib import Path

import polars as pl
from pyspark.ml.feature import Word2Vec
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, SparkSession

from app.engine.arrays import Floats
from app.engine.cluster import WordPlan
from app.errors import Problem
from app.training.spark.staging import UNSHARED, Staging

WORDS_A_PARTITION = 10_000_000


def _location(path: Path) -> str:
    """A path as Spark takes it. It is not percent-encoded, since Hadoop does not decode a URI's escapes."""
    return f"file://{path.absolute()}"


def _sent(session: SparkSession, table: pl.DataFrame, path: Path) -> DataFrame:
    table.write_parquet(path, compression="snappy")
    # Unless it is spread, one file would be the work of one core.
    sent = session.read.parquet(re.sub(r"([][*?{}\\])", r"\\\1", _location(path)))
    return sent.repartition(session.sparkContext.defaultParallelism)


def _received(table: DataFrame, folder: Path) -> pl.DataFrame:
    table.write.parquet(_location(folder))
    if not (files := list(folder.glob("*.parquet"))):
        raise Problem(UNSHARED)
    return pl.read_parquet(files, glob=False)


def learn(
    session: SparkSession, staging: Staging, documents: list[list[str]], plan: WordPlan
) -> tuple[list[str], Floats]:
    learner = Word2Vec(
        vectorSize=plan.vector_size,
        windowSize=plan.window,
        minCount=plan.min_count,
        maxIter=plan.epochs,
        numPartitions=1 + sum(map(len, documents)) // WORDS_A_PARTITION,
        inputCol="words",
        seed=0,
    )
    words = pl.DataFrame({"words": documents}, {"words": pl.List(pl.String)})
    model = learner.fit(_sent(session, words, staging.new_path().with_suffix(".parquet")))
    table = model.getVectors().select("word", vector_to_array("vector", "float32").alias("vector"))  # type: ignore[arg-type]
    found = _received(table, staging.new_path()).sort("word")
    return found["word"].to_list(), found["vector"].list.to_array(plan.vector_size).to_numpy()
