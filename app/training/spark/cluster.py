"""Spark as the engine's `Cluster`. It schedules the engine's own work, and learns word vectors with its library."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from app.engine.arrays import Floats
from app.engine.cluster import WordPlan
from app.errors import Problem
from app.training.spark.staging import UNSHARED, OtherRelease, Ranges, Staging

# Parts differ in cost, so each core gets a few.
TASKS_A_CORE = 2
UNINSTALLED = (
    "The executors need Likewise installed, in the same version and with the same version of Python as this command. "
    "Install it on each of them, and set PYSPARK_PYTHON to the path of its Python there. They were given {python}."
)
SIGNS_OF_UNSHARED = ("FILE_NOT_EXIST", "FileNotFoundException", "FileNotFoundError")
SIGNS_OF_UNINSTALLED = ("No module named", "Cannot run program", "PYTHON_VERSION_MISMATCH", OtherRelease.__name__)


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

    def word_vectors(self, documents: list[list[str]], plan: WordPlan) -> tuple[list[str], Floats]:
        # Imported here, as its libraries would add to every driver's memory.
        from app.training.spark.word_vectors import learn

        with self._explained():
            return learn(self._session, self, documents, plan)
