"""A connection to a cluster, and a folder that its executors can reach."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from app.errors import Problem
from app.training.spark.cluster import SparkCluster, location

log = logging.getLogger("likewise")
# The driver's web page would show the job to anyone.
SETTINGS: dict[str, Any] = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}


@contextmanager
def connected(master: str, staging: Path) -> Iterator[SparkCluster]:
    with TemporaryDirectory(prefix="likewise-", dir=staging) as folder:
        # Executors may run as another user of the folder's group.
        Path(folder).chmod(staging.stat().st_mode & 0o2770 | 0o700)
        try:
            session = SparkSession.builder.master(master).appName("likewise").config(map=SETTINGS).getOrCreate()
            session.sparkContext.setCheckpointDir(location(Path(folder) / "checkpoints"))
        except (Py4JError, PySparkException) as error:
            log.error("Spark could not start: %s", error)
            raise Problem(
                f"Spark could not start on {master}. It needs Java 17 or newer, and a master that answers, "
                "such as spark://host:7077 or local[*].",
                503,
            ) from None
        with session:
            yield SparkCluster(session, Path(folder).absolute())
