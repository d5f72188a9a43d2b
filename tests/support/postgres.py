"""A private PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import zlib
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import free_port, unless_missing


class Cluster:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        # It refuses to run as root.
        self.owner = "postgres" if os.geteuid() == 0 else None
        if self.owner:
            shutil.chown(folder, self.owner)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=likewise", "--encoding=UTF8", "--no-locale")

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.owner, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "-o", options, "-l", self.folder / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def url(self, home):
        """Of a database for this home alone."""
        import psycopg

        base, name = f"postgresql://likewise@127.0.0.1:{self.port}", f"d{zlib.crc32(str(home).encode())}"
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(f"CREATE DATABASE {name}")
        return f"{base}/{name}"


@contextmanager
def cluster():
    unless_missing(find_spec("psycopg"), "the postgres extra")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(unless_missing(found, "PostgreSQL")).resolve().parent
    with TemporaryDirectory() as folder:
        (server := Cluster(programs, Path(folder))).start()
        try:
            yield server
        finally:
            server.stop()
