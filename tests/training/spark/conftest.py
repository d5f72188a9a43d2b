import shutil
import subprocess
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.servers import eventually, free_port, unless_missing


def _end(process):
    for each in [*psutil.Process(process.pid).children(recursive=True), process]:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


@pytest.fixture(scope="session")
def master(tmp_path_factory):
    """The URL of a standalone master with two workers, on loopback."""
    unless_missing(shutil.which("java"), "Java")
    spark = Path(unless_missing(find_spec("pyspark"), "the spark extra").origin).parent
    folder, port, page = tmp_path_factory.mktemp("spark"), free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"
    (folder / "spark-defaults.conf").write_text("spark.sql.shuffle.partitions 4\n")

    def workers():
        with suppress(httpx.TransportError, ValueError):
            return httpx.get(f"http://127.0.0.1:{page}/json/", trust_env=False).json()["aliveworkers"]

    with ExitStack() as stack:
        patch, log = stack.enter_context(pytest.MonkeyPatch.context()), stack.enter_context((folder / "log").open("w"))
        for name, value in {"LOCAL_IP": "127.0.0.1", "HOME": spark, "CONF_DIR": folder, "LOCAL_DIRS": folder}.items():
            patch.setenv(f"SPARK_{name}", str(value))
        patch.setenv("SPARK_MASTER_OPTS", "-Dspark.master.rest.enabled=false")
        # Short runs on few cores never earn back the optimising compiler's time.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")

        def start(role, *arguments):
            command = [spark / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *arguments]
            stack.callback(_end, subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=folder))

        start("master.Master", "--port", port, "--webui-port", page)
        eventually(lambda: workers() is not None, pause=0.2)
        for name in "ab":
            start("worker.Worker", url, "-c", 1, "-m", "2g", "-d", folder / name, "--webui-port", free_port())
        eventually(lambda: workers() == 2, pause=0.2)
        yield url
