"""A standalone Spark cluster of two workers, on loopback. The tests of Spark use it too."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil

from benchmarks.common import free_port

STARTING_SECONDS = 120
# The driver's Java only schedules tasks. Left to itself, it fills a heap of a 64th of the machine's memory.
SPARK_DEFAULTS = """
spark.sql.shuffle.partitions 4
spark.driver.extraJavaOptions -Xms32m -XX:+UseSerialGC
"""


def _end(process: subprocess.Popen[bytes]) -> None:
    for each in [*psutil.Process(process.pid).children(recursive=True), process]:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


def _wait_for_workers(page: int, count: int) -> None:
    deadline = time.monotonic() + STARTING_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, ValueError):
            if httpx.get(f"http://127.0.0.1:{page}/json/", trust_env=False).json()["aliveworkers"] == count:
                return
        time.sleep(0.2)
    raise RuntimeError("Spark did not start.")


@contextmanager
def two_workers(folder: Path) -> Iterator[str]:
    """Yields the master's URL. Meanwhile the environment keeps any driver that this process starts on loopback too."""
    spark, port, page = Path(str(files("pyspark"))), free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"
    (folder / "spark-defaults.conf").write_text(SPARK_DEFAULTS)
    environment = {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": str(spark),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        # Short runs on few cores never earn back the optimising compiler's time.
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",
    }
    with patch.dict(os.environ, environment), (folder / "log").open("w") as log, ExitStack() as stack:

        def start(role: str, *arguments: object) -> None:
            command = [spark / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *arguments]
            stack.callback(_end, subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=folder))

        start("master.Master", "--port", port, "--webui-port", page)
        _wait_for_workers(page, 0)
        for name in "ab":
            start("worker.Worker", url, "-c", 1, "-m", "2g", "-d", folder / name, "--webui-port", free_port())
        _wait_for_workers(page, 2)
        yield url
