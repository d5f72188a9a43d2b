"""The `Service`: what one process has open of an installation. The API and the commands both start from it."""

import asyncio
import gc
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection

from app.artifacts.installation import Installation
from app.engine.registry import AUTO
from app.engine.runtime.threads import keep_to_one_thread
from app.errors import NotFound, Problem
from app.progress import Progress
from app.service.access.keys import Keyring
from app.service.data import events
from app.service.lists.recommendations import warm_up
from app.service.outcomes.recorder import Recorder
from app.service.runtime.batching import Batcher
from app.service.runtime.dataset_cache import DatasetCache
from app.service.runtime.heads import Heads
from app.service.runtime.importer import Importer
from app.service.runtime.indexer import Indexer
from app.service.runtime.loaded import LoadedDataset
from app.service.runtime.watch import Watch
from app.settings import Settings
from app.store import datasets, models
from app.store.database import SHARED, Head, next_read
from app.store.jobs import Job
from app.store.migrate import migrate
from app.store.writer import Writer
from app.training import jobs
from app.training.overlap import size_of
from app.training.queue import request_training
from app.training.trainer import POLL_SECONDS, Trainer

log = logging.getLogger("likewise")
P = ParamSpec("P")
T = TypeVar("T")
# Once one dataset can serve, a start waits this long for the others.
PATIENCE_SECONDS = 5


class Service:
    def __init__(self, settings: Settings) -> None:
        self.installation = Installation(settings)
        try:
            migrate(self.installation.database, self.installation.locks)
        except BaseException:
            self.installation.close()
            raise
        self._keys_read_number = next_read()
        self.keyring, self.heads = Keyring(self.installation), Heads(self.installation.database)
        self.trainer = Trainer(self.installation)
        self.dataset_cache = DatasetCache(self.installation, on_damage=self._train_unasked)
        self.recorder = Recorder(self.installation, self.dataset_cache.get)
        self.importer = Importer(self.installation.database.closing)
        self.ready = threading.Event()
        self._writer = Writer(self.installation.database)
        self.single_events = Batcher[events.Single, events.SingleOutcome](self._store_singles)
        self._catching_up: dict[str, asyncio.Future[LoadedDataset]] = {}
        self._closing = self.installation.database.closing
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.recorder.wake()
        self.importer.close()
        self.trainer.stop()
        for thread in self._threads:
            thread.join()
        self.dataset_cache.close()
        self._writer.close()
        self.installation.close()

    def start(self) -> None:
        """Starts a server's background work: the trainer, the list log, the watch, and training what has no model."""
        keep_to_one_thread()
        # The event loop gives up the GIL several times in a request, and must soon have it back from a busy thread.
        sys.setswitchinterval(0.0005)
        if self.installation.settings.trainer:
            self.trainer.start(on_schedule=self.installation.settings.auto_train)
        self._in_background("start-up", self._get_ready)
        self._in_background("indexer", Indexer(self.installation, self.dataset_cache).run)
        self._in_background("list log", self.recorder.run)
        self.start_watch()

    def start_watch(self) -> None:
        self._in_background("watch", Watch(self.installation, self.dataset_cache, rebuild=self._train_unasked).run)

    def _in_background(self, name: str, work: Callable[[], object]) -> None:
        self._threads.append(thread := threading.Thread(target=work, name=name, daemon=True))
        thread.start()

    def submit(
        self, write: Callable[Concatenate[Connection, str, P], T], name: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        """Queues `write(connection, name, ...)`, which changes that dataset. The future resolves once it is on disk."""
        return self._writer.submit(name, lambda connection: write(connection, name, *args, **kwargs))

    async def write(
        self, write: Callable[Concatenate[Connection, str, P], T], name: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await asyncio.wrap_future(self.submit(write, name, *args, **kwargs))

    def submit_shared(
        self, write: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        """As `submit`, for keys and the queue of jobs. Such a write waits for no import."""
        return self._writer.submit(SHARED, lambda connection: write(connection, *args, **kwargs))

    async def write_shared(
        self, write: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await asyncio.wrap_future(self.submit_shared(write, *args, **kwargs))

    async def _store_singles(self, name: str, singles: list[events.Single]) -> list[events.SingleOutcome | Exception]:
        return await asyncio.wrap_future(
            self._writer.submit_batch(
                name, lambda connection, parts: events.store_singles(connection, name, parts), singles
            )
        )

    async def loaded(self, name: str, head: Head | None = None) -> LoadedDataset:
        """The dataset with every write up to `head`. A small update runs on the event loop, any other on a thread."""
        head = head or await self.heads.of(name)
        while not (loaded := self.dataset_cache.get_if_current(head)):
            # One thread catches up for all who wait.
            if under_way := self._catching_up.get(name):
                await asyncio.wait([under_way])
                continue
            if loaded := self.dataset_cache.get_if_quick(head):
                return loaded
            under_way = self._catching_up[name] = asyncio.ensure_future(
                asyncio.to_thread(self.dataset_cache.get, name, head)
            )
            under_way.add_done_callback(lambda _: self._catching_up.pop(name))
            return await asyncio.shield(under_way)
        return loaded

    async def keys_as_of(self, head: Head) -> Keyring:
        """The keys, which are read again if `head` shows that they have changed."""
        if self.keyring.version != head.keys_version and self._keys_read_number < head.read_number:
            read_number = next_read()
            fresh = await asyncio.to_thread(Keyring, self.installation)
            if read_number > self._keys_read_number:
                self.keyring, self._keys_read_number = fresh, read_number
        return self.keyring

    def names(self) -> list[str]:
        with self.installation.database.reading() as connection:
            return [dataset.name for dataset in datasets.every(connection)]

    def train(self, name: str, hurried: bool = False, background: bool = False) -> Future[Job]:
        """Queues a training run. A `hurried` one may publish provisional models, so that serving starts sooner."""
        queued = self.submit_shared(request_training, self.installation, name, background, hurried)
        queued.add_done_callback(lambda _: self.trainer.wake())
        return queued

    def _train_unasked(self, name: str) -> None:
        self.train(name, background=True)

    def train_what_is_missing(self, name: str) -> Job | None:
        """Queues training if a model cannot serve, and returns the job. Stale models are left to the schedule."""
        return self.train(name, hurried=True).result() if self._lacks_models(name) else None

    def _lacks_models(self, name: str) -> bool:
        with self.installation.database.reading() as connection:
            dataset = datasets.get(connection, name)
            rows = models.every(connection, dataset).values()
        # Where the data allowed `auto`, a model that it did not allow is unlikely to be worth a wait.
        return any(
            not self.installation.files.ensure_kept(row.files)
            if row.files
            else row.is_stale(dataset) and (row.reason is None or row.name == AUTO)
            for row in rows
        )

    def wait_for(self, job: Job, progress: Progress = lambda _: None) -> Job:
        while (job := jobs.read(self.installation, job.dataset, job.id)).status == "running":
            progress(jobs.progress_of(self.installation, job))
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
        """Takes the smallest datasets first. Once one can serve, the others keep the server unready only briefly."""
        with self.installation.database.reading() as connection:
            every = sorted(datasets.every(connection), key=size_of)
        names = [dataset.name for dataset in every]
        if every and (snapshot := every[-1].snapshot):
            # The largest snapshot's checksums are worked out beside those of the models, on another core.
            self._in_background("checksums", partial(self.installation.files.is_sound, snapshot))
        patience, queued = threading.Timer(PATIENCE_SECONDS, self._become_ready), dict[str, Future[Job]]()
        try:
            for name in names:
                with self._despite_problems(name):
                    if self._closing.is_set():
                        return
                    if self._lacks_models(name):
                        by = "" if self.installation.settings.trainer else ", which takes a running `likewise worker`"
                        log.info("Training the models of %s%s", name, by)
                        queued[name] = self.train(name, hurried=True)
                        continue
                self._load_ahead(name, patience)
            for name, job in queued.items():
                with self._despite_problems(name):
                    self.wait_for(job.result())
                if self._closing.is_set():
                    return
                self._load_ahead(name, patience)
        finally:
            patience.cancel()
        self._become_ready()
        # Start-up training was hurried, so its provisional models are now trained in full.
        for loaded in self.dataset_cache.every_loaded():
            if not self._closing.is_set() and any(row.is_provisional and not row.held for row in loaded.rows.values()):
                self._train_unasked(loaded.dataset.name)

    @contextmanager
    def _despite_problems(self, name: str) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            log.warning("%s serves with the models that it has: %s", name, problem.detail)

    def _load_ahead(self, name: str, patience: threading.Timer) -> None:
        """The first dataset to be loaded starts the timer."""
        try:
            with suppress(NotFound):
                warm_up(self.dataset_cache.get(name))
        except Exception:
            log.exception("%s could not be loaded ahead of its first request", name)
        if patience.ident is None:
            patience.start()

    def _become_ready(self) -> None:
        # The libraries' objects and the catalogs last. A full collection that walks them holds up every request.
        gc.freeze()
        if not self.ready.is_set() and not self._closing.is_set():
            log.info("Ready, at version %s", version("likewise"))
            self.ready.set()
