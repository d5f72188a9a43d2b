import shutil
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support.postgres import cluster
from tests.support.servers import Server, eventually, free_port, unless_missing


@pytest.fixture(scope="module")
def postgres():
    with cluster() as server:
        yield server


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The variables that name a bucket of a SeaweedFS server."""
    program, folder = unless_missing(shutil.which("weed"), "SeaweedFS"), tmp_path_factory.mktemp("s3")
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = [f"-{name}={port}" for name, port in ports.items()]
    options += ["-s3", "-ip=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
    options += ["-master.telemetry=false", "-s3.port.iceberg=0", "-s3.ip.bind=127.0.0.1"]
    # The server takes its one account from these, and checks every signature.
    account = {"AWS_ACCESS_KEY_ID": "likewise", "AWS_SECRET_ACCESS_KEY": "only-for-this-test"}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_objects():
        with suppress(httpx.TransportError):
            thing = f"http://127.0.0.1:{ports['filer.port']}/buckets/bucket/other/thing"
            stored = httpx.put(thing, content=bytes(2000), trust_env=False).is_success
            return stored and httpx.get(endpoint, trust_env=False).status_code

    command = [program, "server", *options]
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stderr=log, env=account) as weed:
        try:
            eventually(takes_objects, pause=0.2)
            store = {"LIKEWISE_MODEL_STORE": "s3://bucket/likewise", "AWS_ENDPOINT_URL": endpoint}
            yield account | store | {"AWS_ALLOW_HTTP": "true"}
        finally:
            weed.kill()


@pytest.fixture
def shared(postgres, tmp_path):
    """The variables that all replicas have."""
    return {"LIKEWISE_DATABASE_URL": postgres.url(tmp_path), "LIKEWISE_MODEL_STORE": str(tmp_path / "store")}


@pytest.fixture
def replica(shared, tmp_path):
    """Starts a server process with a home of its own."""
    with ExitStack() as stack:

        def start(name, **variables):
            server = stack.enter_context(Server(tmp_path / name, tmp_path / f"{name}.log"))
            return server.start(**shared | variables)

        yield start
