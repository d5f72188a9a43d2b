from fastapi import Request

from app.api.routing import TheDataset, TheService, router
from app.engine.data.statistics import Statistics
from app.service.data import datasets
from app.service.data.datasets import DatasetReply, Datasets, SettingsBody
from app.values import Name

routes = router("Datasets", "/v1/datasets")


@routes.get("")
def list_datasets(service: TheService, request: Request) -> Datasets:
    """Every dataset that this key reaches, by name, and what the key may do."""
    caller = request.scope["caller"]
    return {"results": datasets.every(service, caller), "access": {"scope": caller.scope, "datasets": caller.datasets}}


@routes.get("/{dataset}")
def get_dataset(loaded: TheDataset) -> DatasetReply:
    """A dataset's counts and settings."""
    return datasets.describe(loaded)


@routes.get("/{dataset}/statistics")
def get_statistics(loaded: TheDataset) -> Statistics:
    """The spread of ratings, the activity over time and the long tail."""
    return datasets.statistics(loaded)


@routes.put("/{dataset}")
async def put_dataset(service: TheService, dataset: Name, body: SettingsBody) -> DatasetReply:
    """Creates a dataset, or changes the settings that are given."""
    await service.write(datasets.configure, dataset, body)
    return datasets.describe(await service.loaded(dataset))


@routes.delete("/{dataset}", status_code=204)
async def delete_dataset(service: TheService, dataset: Name) -> None:
    """Deletes a dataset, with all of its data and models."""
    await datasets.delete(service, dataset)
