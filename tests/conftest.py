import itertools
import os

import pytest
from hypothesis import settings

from tests.support import servers
from tests.support.client import Dataset
from tests.support.postgres import cluster
from tests.support.servers import Commands, running

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SLOW_FOLDERS, SLOW_FILES = ("faults", "releases", "replicas", "web"), ("test_limits.py", "test_evaluations.py")
_names = (f"d{number}" for number in itertools.count())


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    for name in [name for name in os.environ if name.startswith("LIKEWISE_")]:
        del os.environ[name]
    # Or each of the many processes that the tests start would compile all of the source.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run on a private PostgreSQL server in place of SQLite")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS or item.path.name in SLOW_FILES:
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.config.getoption("--postgres") and item.get_closest_marker("sqlite"):
        pytest.skip("it is about SQLite's own files or locks")


@pytest.fixture(scope="session", autouse=True)
def _kind_of_database(request):
    if not request.config.getoption("--postgres"):
        yield
        return
    with cluster() as postgres, pytest.MonkeyPatch.context() as patch:
        patch.setattr(servers, "database_for", postgres.url)
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server for most tests. It trains only when asked, so that a test can tell a write from training."""
    with running(home=tmp_path_factory.mktemp("home"), auto_train=False) as client:
        yield client


@pytest.fixture
def data(server):
    """A dataset that does not exist yet."""
    return Dataset(server, next(_names))


@pytest.fixture
def films(data):
    """Two clear tastes, trained."""
    return data.with_films().train()


@pytest.fixture(scope="session")
def demo(server):
    """The bundled dataset, trained. Tests must not change it."""
    return Dataset(server, "demo").with_demo().train()


@pytest.fixture
def likewise(tmp_path):
    """Runs the command in processes of its own, on a home of its own."""
    with Commands(tmp_path / "home") as process:
        yield process
