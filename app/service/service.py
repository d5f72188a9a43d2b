"""One process's hold on an installation: what the API and the command line both start from."""

import asyncio
import gc
import logging
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection

from app.artifacts.home import Home
from app.engine.models.registry import AUTO
from app.engine.runtime.pace import if_quick
from app.engine.runtime.threads import keep_to_one_thread
from app.errors import NotFound, Problem
from app.service import events
from app.service.access import Keyring
from app.service.gathering import Gatherer
from app.service.holdings import Holdings
from app.service.live import Live
from app.service.recommendations import warm_up
from app.service.stamps import Stamps
from app.service.watch import Watch
from app.settings import Settings
from app.store import datasets, models
from app.store.database import Stamp, next_read
from app.store.jobs import Job
from app.store.migrate import migrate
from app.store.writer import Writer
from app.training import jobs
from app.training.queue import request_training
from app.training.trainer import POLL_SECONDS, Trainer

log = logging.getLogger("likewise")
P = ParamSpec("P")
T = TypeVar("T")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.home = Home(settings)
        try:
            migrate(self.home.database, self.home.locks)
        except BaseException:
            self.home.close()
            raise
        self._keys_read_number = next_read()
        self.keyring, self.stamps = Keyring(self.home), Stamps(self.home.database)
        self.trainer = Trainer(self.home)
        self.holdings = Holdings(self.home, on_damage=self.train)
        # Imports run one after another, which bounds their memory; the database would take them in turn anyway.
        self.importer = ThreadPoolExecutor(1, "import")
        self.ready = threading.Event()
        self._writer = Writer(self.home.database)
        self.single_events = Gatherer[events.Single, events.SingleOutcome](
            lambda *call: self.write(events.store_singles, *call)
        )
        self._catching_up: dict[str, asyncio.Future[Live]] = {}
        self._closing = self.home.database.closing
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.importer.shutdown(cancel_futures=True)
        self.trainer.stop()
        for thread in self._threads:
            thread.join()
        self.holdings.close()
        self._writer.close()
        self.home.close()

    def start(self) -> None:
        """What a server does besides: it trains in the background, first whatever has no saved model."""
        keep_to_one_thread()
        # The event loop gives up the GIL several times in a request, and must soon have it back from a busy thread.
        sys.setswitchinterval(0.0005)
        if self.home.settings.trainer:
            self.trainer.start(unasked=self.home.settings.auto_train)
        self._in_background("start-up", self._get_ready)
        self.start_watch()

    def start_watch(self) -> None:
        self._in_background("watch", Watch(self.home, self.holdings, rebuild=self.train).run)

    def _in_background(self, name: str, work: Callable[[], None]) -> None:
        self._threads.append(thread := threading.Thread(target=work, name=name, daemon=True))
        thread.start()

    def submit(self, write: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._writer.submit(lambda connection: write(connection, *args, **kwargs))

    async def write(self, write: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self.submit(write, *args, **kwargs))

    async def live(self, name: str, stamp: Stamp | None = None) -> Live:
        stamp = stamp or await self.stamps.of(name)
        while not (live := self.holdings.if_current(stamp)):
            # One thread catches up for all who wait.
            if under_way := self._catching_up.get(name):
                await asyncio.wait([under_way])
                continue
            if live := if_quick(partial(self.holdings.get, name, stamp)):
                return live
            under_way = self._catching_up[name] = asyncio.ensure_future(
                asyncio.to_thread(self.holdings.get, name, stamp)
            )
            under_way.add_done_callback(lambda _: self._catching_up.pop(name))
            return await asyncio.shield(under_way)
        return live

    async def keys_as_of(self, stamp: Stamp) -> Keyring:
        if self.keyring.version != stamp.keys_version and self._keys_read_number < stamp.read_number:
            read_number = next_read()
            fresh = await asyncio.to_thread(Keyring, self.home)
            if read_number > self._keys_read_number:
                self.keyring, self._keys_read_number = fresh, read_number
        return self.keyring

    def names(self) -> list[str]:
        with self.home.database.reading() as connection:
            return [dataset.name for dataset in datasets.every(connection)]

    def train(self, name: str, hurried: bool = False) -> Future[Job]:
        queued = self.submit(request_training, self.home, name, hurried=hurried)
        queued.add_done_callback(lambda _: self.trainer.wake())
        return queued

    def train_what_is_missing(self, name: str) -> Job | None:
        """A stale model can serve, and is left to the schedule."""
        with self.home.database.reading() as connection:
            dataset = datasets.get(connection, name)
            rows = models.every(connection, dataset).values()
        # Where the data allowed `auto`, a model that it did not allow is unlikely to be worth a wait.
        missing = (
            not self.home.files.ensure_kept(row.files)
            if row.files
            else row.is_stale(dataset) and (row.reason is None or row.name == AUTO)
            for row in rows
        )
        return self.train(name, hurried=True).result() if any(missing) else None

    def wait_for(self, job: Job, watch: Callable[[float], None] = lambda _: None) -> Job:
        while (job := jobs.read(self.home, job.dataset, job.id)).status == "running":
            watch(jobs.progress_of(self.home, job))
            if self._closing.wait(POLL_SECONDS / 2):
                break
        return job

    def _get_ready(self) -> None:
        while True:
            try:
                return self._train_and_load()
            except Problem as problem:
                log.warning("Start-up will go on: %s", problem.detail)
                if self._closing.wait(1):
                    return None

    def _train_and_load(self) -> None:
        for name in self.names():
            try:
                if not self._closing.is_set() and (job := self.train_what_is_missing(name)):
                    by = "" if self.home.settings.trainer else ", which takes a running `likewise worker`"
                    log.info("Training the models of %s%s", name, by)
                    self.wait_for(job)
            except Problem as problem:
                log.warning("%s serves with the models that it has: %s", name, problem.detail)
            try:
                with suppress(NotFound):
                    warm_up(self.holdings.get(name))
            except Exception:
                log.exception("%s could not be loaded ahead of its first request", name)
        if not self._closing.is_set():
            # The libraries' objects and the catalogs last. A full collection that walks them holds up every request.
            gc.freeze()
            log.info("Ready, at version %s", version("likewise"))
            self.ready.set()
        # What the hurry left undone.
        for name in self.names():
            with suppress(NotFound):
                if not self._closing.is_set() and any(r.is_provisional for r in self.holdings.get(name).rows.values()):
                    self.train(name)
