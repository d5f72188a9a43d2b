"""The trainer: the one process that works through the queue, by handing each job to a child."""

import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress

from app.artifacts.installation import Installation, published
from app.errors import CallerError, NotFound, Problem, from_record
from app.store import datasets, imports
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.training import jobs
from app.training.queue import datasets_in_training, request_training
from app.training.schedule import is_due
from app.values import now

log = logging.getLogger("likewise")
POLL_SECONDS = 0.1
REVIEW_SECONDS = 1
SWEEP_SECONDS = 60
PAUSE_AFTER_REFUSAL_SECONDS = 3
# An idle trainer process is ended, which gives its memory back.
IDLE_SECONDS = 60
# After a run fails, as when memory or the disk runs out, that dataset is not retrained on schedule for this long.
REST_AFTER_FAULT_SECONDS = 60


class Trainer:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._leases = installation.database.leases
        self._child: subprocess.Popen[str] | None = None
        self._thread: threading.Thread | None = None
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._worked_at = self._reviewed_at = self._swept_at = -float("inf")
        self._on_schedule = False
        self._resting_until: dict[str, float] = {}

    def start(self, on_schedule: bool) -> None:
        """Starts working through the queue. With `on_schedule`, it also retrains datasets as they change."""
        self._on_schedule = on_schedule
        self._thread = threading.Thread(target=self._run, name="trainer", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        while self._thread and self._thread.is_alive():
            if child := self._child:
                child.kill()
            self._thread.join(POLL_SECONDS)
        self._end_child()
        self._leases.resign()

    def _step(self) -> bool:
        """Runs the next job, if this process is the trainer and there is one."""
        if not self._leases.lead():
            return False
        if time.monotonic() > self._swept_at + SWEEP_SECONDS:
            self._sweep()
        with self._installation.database.reading() as connection:
            unfinished = job_rows.unfinished(connection)
            busy = datasets_in_training(connection, self._installation) if unfinished else ()
        # Someone is waiting for a job that was asked for.
        for job in sorted(unfinished, key=lambda job: bool(job.request.get("background"))):
            if (outcome := jobs.unrecorded_outcome(self._installation, job)) is not None:
                jobs.finish(self._installation, job, outcome)
            elif job.owner is None and job.dataset not in busy:
                self._work_on(job)
                return True
        return False

    def _sweep(self) -> None:
        """Removes what interrupted work left behind."""
        installation, self._swept_at = self._installation, time.monotonic()
        installation.locks.sweep()
        jobs.sweep(installation)
        with installation.database.reading() as connection:
            strays = installation.files.names() - published(connection).keys()
            overdue = imports.overdue(connection)
        for name in overdue:
            imports.tidy(installation.database, name)
        if strays:
            # Under the write lock no import is about to publish a snapshot.
            with installation.database.writing() as connection:
                for name in (
                    () if datasets_in_training(connection, installation) else strays - published(connection).keys()
                ):
                    installation.files.remove(name)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._step():
                    continue
                if time.monotonic() > self._reviewed_at + REVIEW_SECONDS and self._leases.lead():
                    self._review()
            except Problem as problem:
                log.warning("The trainer will try again: %s", problem.detail)
                self._stopping.wait(PAUSE_AFTER_REFUSAL_SECONDS)
            except Exception:
                log.exception("The trainer met an error, and will try again")
                self._stopping.wait(REVIEW_SECONDS)
            self._woken.wait(POLL_SECONDS)
            self._woken.clear()

    def _review(self) -> None:
        installation, moment = self._installation, time.monotonic()
        self._reviewed_at = moment
        if moment > self._worked_at + IDLE_SECONDS:
            self._end_child()
        with installation.database.reading() as connection:
            every = datasets.every(connection)
        for dataset in every if self._on_schedule else ():
            if is_due(dataset, now()) and moment > self._resting_until.get(dataset.name, 0):
                with installation.database.writing() as connection:
                    request_training(connection, installation, dataset.name, background=True)

    def _work_on(self, job: Job) -> None:
        installation = self._installation
        try:
            with installation.database.writing() as connection:
                if job.dataset in datasets_in_training(connection, installation):
                    return
                dataset = datasets.find(connection, job.dataset)
                covers = {"covers": dataset.version} if dataset else {}
                job_rows.claim(connection, job, installation.locks.process, job.request | covers)
        except Problem as refusal:
            # A process that is only stopping leaves the job to the next trainer.
            if not installation.database.closing.is_set():
                jobs.finish(installation, job, refusal)
            raise
        if not self._hand_over(job):
            self._end_child()
            self._swept_at = -float("inf")
            died = Problem("The training process died, perhaps for lack of memory. The last good models go on serving.")
            jobs.finish(installation, job, jobs.INTERRUPTED if self._stopping.is_set() else died)
        with suppress(NotFound):
            ended = jobs.read(installation, job.dataset, job.id)
            log.info("The %s job %s of %s ended as %s", job.kind, job.id, job.dataset, ended.status)
            if ended.status == "failed" and ended.outcome and not isinstance(from_record(ended.outcome), CallerError):
                self._resting_until[job.dataset] = time.monotonic() + REST_AFTER_FAULT_SECONDS
        self._worked_at = time.monotonic()

    def _hand_over(self, job: Job) -> bool:
        with suppress(OSError):
            lines = [job.id]
            if self._child is None or self._child.poll() is not None:
                self._end_child()
                # -P keeps a folder named `app` in the working directory from being imported. In a group of its own,
                # the process is ended by this one, and not by a Ctrl-C meant for the server.
                command = [sys.executable, "-P", "-m", "app.training.child"]
                pipe = subprocess.PIPE
                self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, process_group=0)
                lines.insert(0, self._installation.settings.model_dump_json(exclude={"api_key"}))
            assert self._child.stdin and self._child.stdout
            print(*lines, sep="\n", file=self._child.stdin, flush=True)
            return bool(self._child.stdout.readline())
        return False

    def _end_child(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            with suppress(OSError):
                child.communicate()
