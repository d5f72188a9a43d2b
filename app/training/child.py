"""A training process. It reads its settings and then jobs from standard input, and prints each id when done."""

import os
import sys
import threading
from functools import partial
from queue import SimpleQueue

import psutil

# Its BLAS must be loaded before the number of threads is set.
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_limits

from app.artifacts.installation import Installation
from app.engine.runtime.threads import usable_cores
from app.logs import configure_logs
from app.settings import Settings
from app.store import jobs as job_rows
from app.training import jobs
from app.training.evaluating import evaluate
from app.training.work import define, train

WORK = {"train": train, "model": define, "evaluation": evaluate}
LOW_PRIORITY = 10
# From this use of one core by others, in percent, a large run leaves them a core.
BUSY_PERCENT = 40


def _threads_for(job: job_rows.Job, is_small: bool) -> int:
    """A small run gains nothing from threads. A server that is answering keeps a core, whoever asked for the run."""
    if is_small:
        return 1
    is_busy = job.request.get("background") or psutil.cpu_percent(0.2) * usable_cores() > BUSY_PERCENT
    return max(1, usable_cores() - bool(is_busy))


def _listen(ids: SimpleQueue[str]) -> None:
    for line in sys.stdin:
        ids.put(line.strip())
    # The parent has gone, or wants this process gone. Nothing is half published, so there is nothing to tidy.
    os._exit(0)


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(LOW_PRIORITY)
    # Whatever a library prints must not be taken for a reply.
    replies, sys.stdout = os.fdopen(os.dup(1), "w"), sys.stderr
    os.dup2(2, 1)
    installation = Installation(Settings.model_validate_json(sys.stdin.readline()))
    configure_logs(installation.settings)
    # It owns no job, and is killed rather than closed. Only a shared store needs its scratch folder.
    if installation.settings.model_store is None:
        installation.locks.close()
    ids: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_listen, args=(ids,), daemon=True).start()
    while line := ids.get():
        id_, size = line.split()
        with installation.database.reading() as connection:
            job = job_rows.find(connection, id_)
        if job is not None:
            with threadpool_limits(_threads_for(job, size == "small")):
                jobs.run(installation, job, partial(WORK[job.kind], installation, job))
        print(id_, file=replies, flush=True)


if __name__ == "__main__":
    main()
