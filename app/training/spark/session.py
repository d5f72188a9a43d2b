"""A connection to a cluster, and a folder that its executors can reach."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from app.errors import Unavailable
from app.training.spark.cluster import SparkCluster

log = logging.getLogger("likewise")
# The driver's web page would show the job to anyone.
SETTINGS: dict[str, Any] = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
# With no executor elsewhere, the driver's ports, which ask for no password, need not face the network.
ON_LOOPBACK = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}


def _is_not_from_py4j(record: logging.LogRecord) -> bool:
    """A log filter. Py4J logs a traceback for each interruption and broken call, which it also raises."""
    return Path(record.pathname).parent.name != "py4j"


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C and SIGTERM both unwind, which stops the cluster's work and removes the staged rows.

    Spark's own handler would call into the JVM in the middle of a read from it.
    """
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGINT, signal.SIGTERM)}
    logging.root.addFilter(_is_not_from_py4j)
    try:
        yield
    finally:
        logging.root.removeFilter(_is_not_from_py4j)
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def connected(master: str, staging: Path) -> Iterator[SparkCluster]:
    settings = SETTINGS | (ON_LOOPBACK if master.startswith("local") else {})
    # Spark's default is the `python3` on each executor's path, which seldom has Likewise.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with _interruptible(), TemporaryDirectory(prefix="likewise-", dir=staging) as folder:
        # Executors may run as another user of the folder's group.
        Path(folder).chmod(staging.stat().st_mode & 0o2770 | 0o700)
        try:
            session = SparkSession.builder.master(master).appName("likewise").config(map=settings).getOrCreate()
        except KeyboardInterrupt:
            # A JVM that is still starting does not notice that this process has gone, and would stay for ever.
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            raise
        except (Py4JError, PySparkException) as error:
            log.error("Spark could not start: %s", error)
            raise Unavailable(
                f"Spark could not start on {master}. It needs Java 17 or newer, and a master that answers, "
                "such as spark://host:7077 or local[*]."
            ) from None
        # Again, since the session has set a handler of its own.
        with session, _interruptible():
            yield SparkCluster(session, Path(folder))
