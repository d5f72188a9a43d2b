"""The trainer: the one process that works through the queue, by handing each job to a child process."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from app.artifacts.installation import Installation, published
from app.errors import CallerError, NotFound, Problem, from_record
from app.store import datasets, holds, imports
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.training import jobs
from app.training.budget import memory_limit
from app.training.overlap import MOST_RUNS, Demand
from app.training.processes import TrainingProcess
from app.training.queue import datasets_in_training, is_automatic, request_training
from app.training.schedule import Timetable

log = logging.getLogger("likewise")
POLL_SECONDS = 0.1
REVIEW_SECONDS = 1
SWEEP_SECONDS = 60
PAUSE_AFTER_REFUSAL_SECONDS = 3
# An idle trainer process is ended, which gives its memory back.
IDLE_SECONDS = 60
# After a run fails, as when memory or the disk runs out, that dataset is not retrained on schedule for this long.
REST_AFTER_FAULT_SECONDS = 60
DIED = Problem("The training process died, perhaps for lack of memory. The last good models go on serving.")


@dataclass(eq=False)
class _Run:
    job: Job
    demand: Demand
    process: TrainingProcess
    # It waits for the process, and then records what became of the job.
    thread: threading.Thread = field(init=False)
    # Whether it was stopped for lack of memory beside another run, and goes back into the queue.
    is_put_back: bool = False
    has_ended: bool = False

    @property
    def held(self) -> Demand:
        """Its demand, or the memory that it really has if that is more."""
        return self.demand._replace(memory=max(self.demand.memory, self.process.memory))


class Trainer:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._leases, self._limit = installation.database.leases, memory_limit(installation.settings)
        # Only the trainer's own thread changes these three. The last is of the waiting jobs, by id.
        self._runs: list[_Run] = []
        self._idle: TrainingProcess | None = None
        self._demands: dict[str, Demand] = {}
        self._thread: threading.Thread | None = None
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._reviewed_at = self._swept_at = self._looked_at = -float("inf")
        # The unfinished jobs and the running ones, when the queue was last read.
        self._last_seen: tuple[set[str], set[str]] = (set(), set())
        self._timetable: Timetable | None = None
        self._resting_until: dict[str, float] = {}

    def start(self, on_schedule: bool) -> None:
        """Starts working through the queue. With `on_schedule`, it also retrains datasets as they change."""
        self._timetable = Timetable() if on_schedule else None
        self._thread = threading.Thread(target=self._run, name="trainer", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        while self._thread and self._thread.is_alive():
            # The trainer's thread may be waiting for a lock that one of them holds.
            for run in list(self._runs):
                run.process.kill()
            self._thread.join(POLL_SECONDS)
        self._leases.resign()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                self._step()
            except Problem as problem:
                log.warning("The trainer will try again: %s", problem.detail)
                self._stopping.wait(PAUSE_AFTER_REFUSAL_SECONDS)
            except Exception:
                log.exception("The trainer met an error, and will try again")
                self._stopping.wait(REVIEW_SECONDS)
            self._woken.wait(POLL_SECONDS)
        for run in self._runs:
            run.process.kill()
            run.thread.join()
            run.process.close()
        self._keep_idle(None)

    def _step(self) -> None:
        self._collect()
        self._keep_within_memory()
        if not self._leases.lead():
            return
        if time.monotonic() > self._swept_at + SWEEP_SECONDS:
            self._sweep()
        if self._timetable and time.monotonic() > self._reviewed_at + REVIEW_SECONDS:
            self._review(self._timetable)
        self._start_what_may_run()

    def _collect(self) -> None:
        """Takes back the processes of the runs that have ended."""
        for run in [run for run in self._runs if run.has_ended]:
            run.thread.join()
            self._runs.remove(run)
            if run.is_put_back:
                self._demands[run.job.id] = run.demand._replace(memory=self._limit)
            if run.process.is_alive and not run.is_put_back:
                self._keep_idle(run.process)
            else:
                run.process.close()
        if self._idle and (not self._idle.is_alive or time.monotonic() > self._idle.used_at + IDLE_SECONDS):
            self._keep_idle(None)

    def _keep_idle(self, process: TrainingProcess | None) -> None:
        if self._idle:
            self._idle.close()
        self._idle = process

    def _keep_within_memory(self) -> None:
        """Estimates can be wrong, so where processes overlap, their real memory is watched too."""
        runs = [run for run in self._runs if not run.is_put_back]
        if runs and self._idle and self._idle.memory + sum(run.held.memory for run in runs) > self._limit:
            self._keep_idle(None)
        if len(runs) > 1 and sum(run.process.memory for run in runs) > self._limit:
            smallest = min(runs, key=lambda run: run.demand.size)
            log.warning("The job %s of %s will start again when there is memory", smallest.job.id, smallest.job.dataset)
            smallest.is_put_back = True
            smallest.process.kill()

    def _start_what_may_run(self) -> None:
        installation, own = self._installation, {run.job.id for run in self._runs}
        with installation.database.reading() as connection:
            ids = job_rows.unfinished_ids(connection)
            # A long queue is not read ten times a second while nothing in it can start.
            if (ids, own) == self._last_seen and time.monotonic() < self._looked_at + REVIEW_SECONDS:
                return
            self._last_seen, self._looked_at = (ids, own), time.monotonic()
            unfinished = [job for job in job_rows.unfinished(connection) if job.id not in own] if ids else []
        self._demands = {id_: demand for id_, demand in self._demands.items() if id_ in ids}
        # Someone is waiting for a job that was asked for.
        for job in sorted(unfinished, key=is_automatic):
            if (outcome := jobs.unrecorded_outcome(installation, job)) is not None:
                jobs.finish(installation, job, outcome)
            elif job.owner is None and len(self._runs) < MOST_RUNS and not self._consider(job):
                return

    def _consider(self, job: Job) -> bool:
        """Starts the job if it may run now. Returns whether later jobs may go ahead of it."""
        if job.id not in self._demands:
            self._demands[job.id] = self._demand_of(job)
        running = [run.demand for run in self._runs]
        if not self._demands[job.id].differs_from(running):
            return True
        # The dataset may have grown while the job waited.
        fresh = self._demand_of(job)
        demand = self._demands[job.id] = fresh._replace(memory=max(fresh.memory, self._demands[job.id].memory))
        if not demand.fits_beside([run.held for run in self._runs], self._limit):
            # Or a stream of small jobs could keep a large one waiting for ever.
            return any(other.size > demand.size for other in running)
        if demand.differs_from(running) and self._claim(job):
            self._start(job, demand)
        return True

    def _demand_of(self, job: Job) -> Demand:
        with self._installation.database.reading() as connection:
            return Demand.of(connection, job, self._limit)

    def _claim(self, job: Job) -> bool:
        installation = self._installation
        with installation.database.reading() as connection:
            if job.dataset in datasets_in_training(connection, installation, job.dataset):
                return False
        try:
            with installation.database.writing() as connection:
                # Someone may have asked for it since it was read, or called it off.
                stored = job_rows.find(connection, job.id)
                if stored is None or job.dataset in datasets_in_training(connection, installation, job.dataset):
                    return False
                dataset = datasets.find(connection, job.dataset)
                covers = {"covers": dataset.version} if dataset else {}
                job_rows.claim(connection, job, installation.locks.process, stored.request | covers)
        except Problem as refusal:
            # A process that is only stopping leaves the job to the next trainer.
            if not installation.database.closing.is_set():
                jobs.finish(installation, job, refusal)
            raise
        return True

    def _start(self, job: Job, demand: Demand) -> None:
        try:
            process, self._idle = self._idle or TrainingProcess(self._installation.settings), None
        except OSError:
            return jobs.finish(self._installation, job, DIED)
        self._runs.append(run := _Run(job, demand, process))
        run.thread = threading.Thread(target=self._attend, args=(run,), name="training run", daemon=True)
        return run.thread.start()

    def _attend(self, run: _Run) -> None:
        installation, job = self._installation, run.job
        try:
            if not run.process.run(job.id, run.demand.is_small):
                self._swept_at = -float("inf")
                if run.is_put_back and self._put_back(job):
                    return
                jobs.finish(installation, job, jobs.INTERRUPTED if self._stopping.is_set() else DIED)
            with suppress(Problem):
                ended = jobs.read(installation, job.dataset, job.id)
                log.info("The %s job %s of %s ended as %s", job.kind, job.id, job.dataset, ended.status)
                if (
                    ended.status == "failed"
                    and ended.outcome
                    and not isinstance(from_record(ended.outcome), CallerError)
                ):
                    self._resting_until[job.dataset] = time.monotonic() + REST_AFTER_FAULT_SECONDS
        finally:
            run.has_ended = True
            self.wake()

    def _put_back(self, job: Job) -> bool:
        with suppress(Problem):
            with self._installation.database.writing() as connection:
                if stored := job_rows.find(connection, job.id):
                    job_rows.claim(connection, job, None, stored.request)
            return True
        return False

    def _review(self, timetable: Timetable) -> None:
        installation, self._reviewed_at = self._installation, time.monotonic()
        with installation.database.reading() as connection:
            # Read first, so that a run which ends in between is not taken for one that is due.
            queued = job_rows.datasets_with_training(connection) | {run.job.dataset for run in self._runs}
            due = [name for name in timetable.due(connection) if name not in queued]
        for name in due:
            if time.monotonic() > self._resting_until.get(name, 0):
                with suppress(NotFound), installation.database.writing() as connection:
                    request_training(connection, installation, name, background=True)

    def _sweep(self) -> None:
        """Removes what interrupted work left behind."""
        installation, self._swept_at = self._installation, time.monotonic()
        installation.locks.sweep()
        jobs.sweep(installation)
        installation.database.recover()
        with installation.database.reading() as connection:
            strays = installation.files.names() - published(connection).keys()
            overdue = imports.overdue(connection)
        for name in overdue:
            imports.tidy(installation.database, name)
        if strays:
            with installation.database.writing() as connection:
                # An import may be about to publish the snapshot that it has written.
                if holds.are_any_under_way(connection):
                    return
                training = datasets_in_training(connection, installation)
                busy = {uid for uid, name, _ in datasets.versions(connection) if name in training}
                for name in strays - published(connection).keys():
                    if name.partition("/")[0] not in busy:
                        installation.files.remove(name)
