import shutil

import pytest

from tests.support.client import Dataset
from tests.support.servers import Server


@pytest.fixture(scope="session")
def trained_home(tmp_path_factory):
    """A home with the dataset `films`, trained once, for tests to copy."""
    folder = tmp_path_factory.mktemp("trained")
    with Server(folder / "home", folder / "server.log") as server:
        Dataset(server.start().client, "films").with_films().train()
    return folder / "home"


@pytest.fixture
def server(likewise, trained_home):
    """Not yet started. It shares its home with the `likewise` fixture."""
    shutil.copytree(trained_home, likewise.home)
    with Server(likewise.home, likewise.log) as server:
        yield server


@pytest.fixture
def films(server):
    return Dataset(server.client, "films")
