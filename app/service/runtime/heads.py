"""The one read that every request makes: the current versions of the keys and of its dataset."""

import asyncio

from app.service.runtime.batching import Batcher
from app.store.database import Database, Head


class Heads:
    """Use it from the event loop only."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._of_this_turn: dict[str, Head] = {}
        self._batcher = Batcher[None, Head](self._read_for_batch)

    async def _read_for_batch(self, dataset: str, waiting: list[None]) -> list[Head]:
        return [await asyncio.to_thread(self._database.head, dataset)] * len(waiting)

    async def of(self, dataset: str) -> Head:
        """The dataset's `Head`, as of a moment after this request arrived.

        The tasks that are ready to run share one read. It is dropped before any task that becomes ready later runs.
        """
        if self._database.is_remote:
            return await self._batcher.submit(dataset, None)
        if (head := self._of_this_turn.get(dataset)) is None:
            head = self._of_this_turn[dataset] = self._database.head(dataset)
            asyncio.get_running_loop().call_soon(self._of_this_turn.pop, dataset)
        return head
