from typing import Annotated

from fastapi import Query, Response

from app.api.job_replies import Waiting, as_job, job_response
from app.api.outputs import json_response
from app.api.routing import TheDataset, TheService, router
from app.service.models import factors
from app.service.models.factors import (
    FactorItemOptions,
    FactorMap,
    FactorsBody,
    FactorsForm,
    FactorsOrigin,
    FactorsReply,
    MapOptions,
)
from app.service.replies import Listing, Ranked
from app.values import Name

routes = router("Models")


class FactorsUpload(FactorsOrigin, Waiting):
    pass


@routes.get("/models/{name}/factors", response_model=FactorsReply)
def get_factors(loaded: TheDataset, name: Name, query: Annotated[FactorsForm, Query()]) -> Response:
    """A model's singular values and factors. The users' come from their histories as they are now."""
    return json_response(factors.export(loaded, name, query))


@routes.put("/models/{name}/factors", openapi_extra={"x-max-bytes": 256 * 1024**2}, **as_job())
async def put_factors(
    service: TheService, dataset: Name, name: Name, body: FactorsBody, query: Annotated[FactorsUpload, Query()]
) -> Response:
    """Creates a model from factors that were computed elsewhere. Retraining keeps them."""
    return await job_response(service, await service.write(factors.store, dataset, name, body, query), query.wait)


@routes.get("/models/{name}/factors/{k}/items")
def factor_items(
    loaded: TheDataset, name: Name, k: int, query: Annotated[FactorItemOptions, Query()]
) -> Listing[Ranked]:
    """The items that express factor k, from 1, the most or the least."""
    return factors.items_of(loaded, name, k, query)


@routes.get("/models/{name}/factors/map")
def factor_map(loaded: TheDataset, name: Name, query: Annotated[MapOptions, Query()]) -> FactorMap:
    """The singular values, and the items with the most users on two factors."""
    return factors.map_of(loaded, name, query)
