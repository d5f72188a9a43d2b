"""Calls that wait together become one call of the database, begun after the last of them came."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.errors import Problem

Part = TypeVar("Part")
T = TypeVar("T")
MAX_BATCH = 500
CROWD, BATCHING_SECONDS = 8, 0.002


class Batcher(Generic[Part, T]):
    """Use it from the event loop only. `write` takes a dataset's name and parts, and gives a result for each."""

    def __init__(self, write: Callable[[str, list[Part]], Awaitable[Sequence[T]]]) -> None:
        self._write = write
        self._waiting: dict[str, list[tuple[Part, asyncio.Future[T]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(self, name: str, part: Part) -> asyncio.Future[T]:
        if name not in self._waiting:
            self._waiting[name] = []
            self._tasks.add(task := asyncio.create_task(self._drain(name)))
            task.add_done_callback(self._tasks.discard)
        self._waiting[name].append((part, future := asyncio.get_running_loop().create_future()))
        return future

    async def _drain(self, name: str) -> None:
        waiting = self._waiting[name]
        while batch := waiting[:MAX_BATCH]:
            del waiting[:MAX_BATCH]
            await self._settle(name, batch)
            # Under load, those who were just answered write again at once. A larger batch repays the wait.
            if len(batch) >= CROWD:
                await asyncio.sleep(BATCHING_SECONDS)
        del self._waiting[name]

    async def _settle(self, name: str, batch: list[tuple[Part, asyncio.Future[T]]]) -> None:
        try:
            results = await self._write(name, [part for part, _ in batch])
        except Exception as error:
            # One part's fault must not fail the others. A full disk or a lock is every part's.
            if len(batch) > 1 and not (isinstance(error, Problem) and error.status >= 500):
                await asyncio.gather(*(self._settle(name, [entry]) for entry in batch))
                return
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
