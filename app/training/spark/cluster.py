"""Spark as the engine's `Cluster`. It schedules the engine's own work, and learns word vectors with its library."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.ml.feature import Word2Vec
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, SparkSession

from app.engine.arrays import Floats
from app.engine.cluster import WordPlan
from app.errors import Problem
from app.training.spark.staging import OtherRelease, Ranges, Staging

WORDS_A_PARTITION = 10_000_000
# Parts differ in cost, so each core gets a few.
TASKS_A_CORE = 2
UNSHARED = "The executors do not see the driver's files. Name a folder that all the machines mount, with --staging."
UNINSTALLED = (
    "The executors need Likewise installed, in the same version and with the same version of Python as this command. "
    "Install it on each of them, and set PYSPARK_PYTHON to the path of its Python there. They were given {python}."
)
SIGNS_OF_UNSHARED = ("FILE_NOT_EXIST", "FileNotFoundException", "FileNotFoundError")
SIGNS_OF_UNINSTALLED = ("No module named", "Cannot run program", "PYTHON_VERSION_MISMATCH", OtherRelease.__name__)


def location(path: Path) -> str:
    """A path as Spark takes it. It is not percent-encoded, since Hadoop does not decode a URI's escapes."""
    return f"file://{path.absolute()}"


class SparkCluster(Staging):
    def __init__(self, session: SparkSession, folder: Path) -> None:
        super().__init__(folder, self._on_executors)
        self._session, self._context = session, session.sparkContext

    @property
    def tasks(self) -> int:
        return TASKS_A_CORE * self._context.defaultParallelism

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Py4JError, PySparkException) as error:
            text = str(error)
            if any(sign in text for sign in SIGNS_OF_UNINSTALLED):
                raise Problem(UNINSTALLED.format(python=self._context.pythonExec)) from error
            if any(sign in text for sign in SIGNS_OF_UNSHARED):
                raise Problem(UNSHARED) from error
            # An executor's traceback ends with the cause.
            lines = re.findall(r"^\w+Error\b.*", text, re.MULTILINE)[:1] or text.splitlines()[:2]
            raise Problem(f"Spark failed: {' '.join(lines)[:500]}") from error

    def _on_executors(self, task: Callable[[Ranges], Iterable[str]], ranges: Ranges) -> list[str]:
        with self._explained():
            ranges = list(ranges)
            return self._context.parallelize(ranges, min(len(ranges), self.tasks)).mapPartitions(task).collect()

    def _sent(self, table: pl.DataFrame) -> DataFrame:
        table.write_parquet(path := self.new_path().with_suffix(".parquet"), compression="snappy")
        # Unless it is spread, one file would be the work of one core.
        sent = self._session.read.parquet(re.sub(r"([][*?{}\\])", r"\\\1", location(path)))
        return sent.repartition(self._context.defaultParallelism)

    def _received(self, table: DataFrame) -> pl.DataFrame:
        table.write.parquet(location(folder := self.new_path()))
        if not (files := list(folder.glob("*.parquet"))):
            raise Problem(UNSHARED)
        return pl.read_parquet(files, glob=False)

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
        with self._explained():
            model = learner.fit(self._sent(pl.DataFrame({"words": documents}, {"words": pl.List(pl.String)})))
            table = model.getVectors().select("word", vector_to_array("vector", "float32").alias("vector"))  # type: ignore[arg-type]
            found = self._received(table).sort("word")
        return found["word"].to_list(), found["vector"].list.to_array(plan.vector_size).to_numpy()
