"""The trainer's side of one child process, which runs one job at a time."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

from app.settings import Settings


class TrainingProcess:
    def __init__(self, settings: Settings) -> None:
        # -P keeps a folder named `app` in the working directory from being imported. In a group of its own, the
        # process is ended by this one, and not by a Ctrl-C meant for the server.
        command, pipe = [sys.executable, "-P", "-m", "app.training.child"], subprocess.PIPE
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, process_group=0)
        self._unsent = [settings.model_dump_json(exclude={"api_key"})]
        self.used_at = time.monotonic()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._child.pid).memory_info().rss)
        return 0

    def run(self, job_id: str, is_small: bool) -> bool:
        """Returns when the job has ended, and False if the process died first."""
        assert self._child.stdin and self._child.stdout
        lines, self._unsent = [*self._unsent, f"{job_id} {'small' if is_small else 'large'}"], []
        with suppress(OSError):
            print(*lines, sep="\n", file=self._child.stdin, flush=True)
            is_done, self.used_at = bool(self._child.stdout.readline()), time.monotonic()
            return is_done
        return False

    def kill(self) -> None:
        """Any thread may call this."""
        self._child.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._child.communicate()
