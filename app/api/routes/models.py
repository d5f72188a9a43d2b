import asyncio
from typing import Annotated

from fastapi import Query, Response

from app.api.job_replies import Waiting, as_job, job_response
from app.api.routing import TheDataset, TheService, router
from app.service.models import definitions, versions
from app.service.models.definitions import FeatureOptions, FeatureRow, ModelBody, ModelReply
from app.service.replies import Listing
from app.values import Name

routes = router("Models")


@routes.get("/models")
def list_models(service: TheService, loaded: TheDataset) -> Listing[ModelReply]:
    """Every model of a dataset."""
    return {"results": definitions.describe(service.installation, loaded, loaded.rows)}


@routes.get("/models/{name}")
def get_model(service: TheService, loaded: TheDataset, name: Name) -> ModelReply:
    """A model's parameters and state, when and on how much it was trained, or why it cannot be."""
    return definitions.describe(service.installation, loaded, [name])[0]


@routes.put("/models/{name}", **as_job())
async def put_model(
    service: TheService, loaded: TheDataset, name: Name, body: ModelBody, query: Annotated[Waiting, Query()]
) -> Response:
    """Defines and trains a model. One of that name serves until the new one is ready."""
    return await job_response(service, await definitions.define(service, loaded, name, body), query.wait)


@routes.delete("/models/{name}", status_code=204)
async def delete_model(service: TheService, loaded: TheDataset, name: Name) -> None:
    """Deletes a model. A built-in one goes back to its defaults."""
    await definitions.delete(service, loaded, name)


@routes.post("/models/{name}/rollback")
async def roll_back_model(service: TheService, loaded: TheDataset, name: Name) -> ModelReply:
    """Serves the version before the last training, and holds it until it is released."""
    await versions.roll_back(service, loaded, name)
    return await asyncio.to_thread(get_model, service, await service.loaded(loaded.dataset.name), name)


@routes.post("/models/{name}/release")
async def release_model(service: TheService, loaded: TheDataset, name: Name) -> ModelReply:
    """Ends the hold of a rollback, so that the model is retrained like any other."""
    await service.write(versions.release, loaded.dataset.name, loaded.row(name).name)
    return await asyncio.to_thread(get_model, service, await service.loaded(loaded.dataset.name), name)


@routes.get("/models/{name}/features")
def list_features(loaded: TheDataset, name: Name, query: Annotated[FeatureOptions, Query()]) -> Listing[FeatureRow]:
    """A content model's features with their df and idf, commonest first."""
    return definitions.features(loaded, name, query)


@routes.post("/train", **as_job())
async def train(service: TheService, dataset: Name, query: Annotated[Waiting, Query()]) -> Response:
    """Brings every model up to date. This also happens by itself as data changes."""
    return await job_response(service, await asyncio.wrap_future(service.train(dataset)), query.wait)
