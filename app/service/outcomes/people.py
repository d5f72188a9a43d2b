"""Erasing a user and merging a guest, with their part of the list log."""

import asyncio

from sqlalchemy import Connection

from app.errors import NotFound
from app.service.data import records
from app.service.data.records import MergeBody, Merged
from app.service.service import Service
from app.store import erasures
from app.store.edit import editing
from app.store.log import people


async def erase(service: Service, name: str, user: str) -> None:
    """A visitor who was only ever served lists is no user of the dataset, and can be erased all the same."""
    try:
        await service.write(records.erase_user, name, user)
    except NotFound:
        if not await asyncio.to_thread(_is_logged, service, name, user):
            raise
        await service.write(_record_erasure, name, user)
    await service.recorder.settled()


def _is_logged(service: Service, name: str, user: str) -> bool:
    dataset = service.dataset_cache.get(name).dataset
    service.recorder.settle()
    with service.installation.log.reading() as connection:
        return people.is_known(connection, dataset, erasures.person_of(dataset, user))


def _record_erasure(connection: Connection, name: str, user: str) -> None:
    with editing(connection, name, data=False) as edit:
        erasures.record(edit, user, None)


async def merge(service: Service, name: str, user: str, body: MergeBody) -> Merged:
    merged = await service.write(records.merge, name, user, body)
    dataset = (await service.loaded(name)).dataset
    service.recorder.log_in(dataset, user)
    # The user's very next list is to be of the variant that they had as a guest.
    if dataset.running_experiments:
        await service.recorder.settled()
    return merged
