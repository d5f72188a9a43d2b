from __future__ import annotations

import os
import time
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast

from likewise_client import _outbox, types
from likewise_client._async.api import AsyncApi
from likewise_client._async.transport import AsyncTransport
from likewise_client._encoding import Id, id_text, segment
from likewise_client._frames import as_parquet
from likewise_client._waiting import async_run, async_sleep
from likewise_client.errors import JobFailed

if TYPE_CHECKING:
    import pandas
    import polars

Job = TypeVar("Job", bound=Mapping[str, Any])
ExportKind = Literal["ratings", "events", "items", "users", "recommendations", "lists", "impressions"]

# The server's limits for one call.
PAGE_ROWS, BULK_USERS, BULK_RESULTS = 1000, 1000, 100_000
SETTLE_SECONDS = 1.0


class AsyncLikewise:
    """One dataset on one server. The common calls are methods here, and `api` has every route.

    `key` defaults to `LIKEWISE_API_KEY`. `timeout` is in seconds, for each try. `on_error` hears of faults in sending
    tracked events, with the events that were given up, in place of the log and `EventsLost`.
    """

    def __init__(
        self,
        url: str,
        dataset: str,
        *,
        key: str | None = None,
        timeout: float = 30,
        retries: int = 2,
        flush_interval: float = 1,
        buffer_size: int = 100_000,
        on_error: _outbox.OnError | None = None,
        progress: bool = True,
        verify: bool | SSLContext = True,
    ) -> None:
        key = (os.environ.get("LIKEWISE_API_KEY", "") if key is None else key).strip()
        self._dataset = dataset
        self._path = f"/v1/datasets/{segment(dataset)}"
        self._progress = progress
        self._transport = AsyncTransport(url, key, timeout, retries, verify)
        sender = _outbox.Sender(url, key, timeout, retries, verify)
        self._outbox = _outbox.Outbox(sender, f"{self._path}/events", flush_interval, buffer_size, timeout, on_error)
        self.api = AsyncApi(self._transport, dataset)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._transport.url!r}, {self._dataset!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Sends the waiting events, and closes the connections. Raises `EventsLost` if any event was given up."""
        try:
            await async_run(self._outbox.close)
        finally:
            await self._transport.close()

    async def recommend(self, **options: Unpack[types.ListRequest]) -> types.Recommendations:
        """A list, which reflects the events that were tracked for its user. With `q`, it is a search."""
        await self._settle(options)
        return await self.api.recommend(options)

    async def page(self, **options: Unpack[types.PageRequest]) -> types.Page:
        """Several lists, with no item in two."""
        await self._settle(options)
        return await self.api.recommend_page(options)

    async def recommend_many(self, **options: Unpack[types.BulkRequest]) -> AsyncIterator[types.UserList]:
        """A list for each of any number of `users`."""
        if isinstance(options["users"], str):
            raise TypeError("users must be a list of ids, and not one id.")
        users = [id_text(user) for user in options["users"]]
        # A scenario may set any length.
        length = options.get("n", PAGE_ROWS if options.get("scenario") else 1)
        step = max(1, min(BULK_USERS, BULK_RESULTS // max(length, 1)))
        for start in range(0, len(users), step):
            reply = await self.api.recommend_in_bulk({**options, "users": users[start : start + step]})
            for result in reply["results"]:
                yield result

    def track(self, **event: Unpack[types.Event]) -> None:
        """Queues an event, and fills in its `id` and `time`. It is sent in the background."""
        self._outbox.add(event)

    async def flush(self) -> None:
        """Sends the waiting events now. Raises if that fails, or if any event was given up since the last flush."""
        await async_run(self._outbox.flush)

    async def load(
        self,
        data: pandas.DataFrame | polars.DataFrame | polars.LazyFrame | str | os.PathLike[str] | bytes,
        /,
        **options: Unpack[types.ImportFileQuery],
    ) -> types.ImportJob:
        """Imports a frame, the file at a path, or a file's bytes. Gives the finished job, unless `wait` is False."""
        body: bytes | Path
        if isinstance(data, str | os.PathLike):
            body = Path(data)
            options.setdefault("filename", body.name)
        elif isinstance(data, bytes):
            body = data
        else:
            body = await async_run(as_parquet, data)
            options.setdefault("filename", "frame.parquet")
        wait = options.pop("wait", True)
        job = await self.api.import_file(body, **options)
        return await self.wait(job) if wait else job

    async def train(self) -> types.JobReply:
        """Brings every model up to date, with the events that are waiting too."""
        await self.flush()
        return await self.wait(await self.api.train())

    async def evaluate(self, **options: Unpack[types.EvaluationRequest]) -> types.EvaluationJob:
        return await self.wait(await self.api.evaluate(options))

    async def wait(self, job: Job, timeout: float | None = None) -> Job:
        """Gives the job once it is done. Raises `JobFailed`, or `TimeoutError` while the job goes on."""
        from tqdm.auto import tqdm

        start = time.monotonic()
        shape = "{l_bar}{bar}| {elapsed}"
        # With None, the bar shows only in a terminal or a notebook.
        with tqdm(desc=job["kind"], total=1, bar_format=shape, disable=None if self._progress else True) as bar:
            while job["status"] == "running":
                elapsed = time.monotonic() - start
                if timeout is not None and elapsed >= timeout:
                    raise TimeoutError(f"The job {job['id']} is still running.")
                await async_sleep(min(0.02 + elapsed / 20, 1))
                job = cast(Job, await self.api.get_job(job["id"]))
                bar.update(job["progress"] - bar.n)
        if job["status"] == "failed":
            problem = job.get("error") or {}
            raise JobFailed(problem.get("detail", "The job failed."), problem.get("status", 0), problem)
        return job

    def items(self, **query: Unpack[types.ListItemsQuery]) -> AsyncIterator[types.ItemOrUser]:
        """Every item, or those that match `q`."""
        return self.follow(self.api.list_items, **{"n": PAGE_ROWS, **query})

    def users(self, **query: Unpack[types.ListUsersQuery]) -> AsyncIterator[types.ItemOrUser]:
        """Every user, or those that match `q`."""
        return self.follow(self.api.list_users, **{"n": PAGE_ROWS, **query})

    def history(self, user: Id) -> AsyncIterator[types.HistoryRow]:
        """All of a user's ratings and events, newest first."""
        return self.follow(self.api.user_history, user)

    async def follow(self, method: Any, /, *args: Any, **options: Any) -> AsyncIterator[Any]:
        """The `results` of all pages of any method that takes a `cursor`. A page is fetched when it is needed."""
        while True:
            reply = await method(*args, **options)
            for result in reply["results"]:
                yield result
            if not reply.get("next_cursor"):
                return
            options["cursor"] = reply["next_cursor"]

    async def export(self, kind: ExportKind, **query: Unpack[types.ExportQuery]) -> bytes:
        """Everything of one kind. By default it is Parquet, which `to_pandas` and `to_polars` take."""
        query.setdefault("format", "parquet")
        return await self.api.export(kind, **query)

    async def download(
        self, kind: ExportKind, path: str | os.PathLike[str], **query: Unpack[types.ExportQuery]
    ) -> None:
        """Streams an export to a file, in the format that its name ends with. A failure leaves the file as it was."""
        target = Path(path)
        partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
        options = {"format": target.suffix[1:].lower(), **query}
        try:
            with partial.open("wb") as file:
                route = f"{self._path}/exports/{segment(kind)}"
                await self._transport.call("export", "GET", route, query=options, into=file)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    async def _settle(self, options: types.ListRequest | types.PageRequest) -> None:
        if (user := options.get("user")) is not None:
            options["user"] = id_text(user)
            if self._outbox.has_news(user):
                await async_run(self._outbox.settle, user, SETTLE_SECONDS)
