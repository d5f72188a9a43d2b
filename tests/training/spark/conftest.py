import shutil
from importlib.util import find_spec

import pytest

from benchmarks.standalone import two_workers
from tests.support.servers import unless_missing


@pytest.fixture(scope="session")
def master(tmp_path_factory):
    """The URL of a standalone master with two workers, on loopback."""
    unless_missing(shutil.which("java"), "Java")
    unless_missing(find_spec("pyspark"), "the spark extra")
    with two_workers(tmp_path_factory.mktemp("spark")) as url:
        yield url
