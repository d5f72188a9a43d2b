"""Turns many small calls on the event loop into a few calls of the database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Part = TypeVar("Part")
T = TypeVar("T")
MAX_BATCH = 500
# After a batch of this size, the next waits this long to grow.
BUSY_BATCH, PAUSE_SECONDS = 8, 0.002


class Batcher(Generic[Part, T]):
    """Collects each dataset's parts while its last batch runs. Use it from the event loop only.

    `run` takes a dataset's name and a batch of parts, and returns a result or an error for each. It always begins
    after the last of its parts was submitted.
    """

    def __init__(self, run: Callable[[str, list[Part]], Awaitable[Sequence[T | Exception]]]) -> None:
        self._run = run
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
            await self._run_batch(name, batch)
            # Under load, the callers who were just answered call again at once. A larger batch repays the wait.
            if len(batch) >= BUSY_BATCH:
                await asyncio.sleep(PAUSE_SECONDS)
        del self._waiting[name]

    async def _run_batch(self, name: str, batch: list[tuple[Part, asyncio.Future[T]]]) -> None:
        try:
            outcomes = await self._run(name, [part for part, _ in batch])
        except Exception as error:
            outcomes = [error] * len(batch)
        for (_, future), outcome in zip(batch, outcomes, strict=True):
            if future.cancelled():
                continue
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
