import asyncio
from typing import Annotated

from fastapi import Query, Response

from app.api.outputs import json_response
from app.api.routing import TheDataset, TheService, router
from app.service.outcomes import experiments, reports
from app.service.outcomes.experiments import Experiment, ExperimentBody, ExperimentSummary, FinishBody
from app.service.outcomes.reports import Report, ReportOptions
from app.service.replies import Listing
from app.values import Name

routes = router("Outcomes")


@routes.get("/reports", response_model=Report, responses={200: {"content": {"text/csv": {}}}})
def get_report(service: TheService, loaded: TheDataset, query: Annotated[ReportOptions, Query()]) -> Response:
    """The lists that were served, and the clicks, purchases and revenue that are credited to them."""
    report = reports.report(service, loaded, query)
    return Response(reports.as_csv(report), media_type="text/csv") if query.format == "csv" else json_response(report)


@routes.get("/experiments")
async def list_experiments(loaded: TheDataset) -> Listing[ExperimentSummary]:
    """Every experiment by name, without its results."""
    return {"results": [experiments.definition_of(loaded.dataset, name) for name in sorted(loaded.dataset.experiments)]}


@routes.get("/experiments/{name}")
def get_experiment(service: TheService, loaded: TheDataset, name: Name) -> Experiment:
    """What an experiment has shown so far. Its intervals hold however often you look."""
    return experiments.describe(service, loaded, name)


@routes.put("/experiments/{name}", responses={409: {}})
async def put_experiment(service: TheService, loaded: TheDataset, name: Name, body: ExperimentBody) -> Experiment:
    """Starts to try variants of a scenario on its users. Callers change nothing."""
    await asyncio.to_thread(experiments.check, loaded, body)
    await service.write(experiments.start, loaded.dataset.name, name, body)
    return await asyncio.to_thread(experiments.describe, service, await service.loaded(loaded.dataset.name), name)


@routes.post("/experiments/{name}/finish", responses={409: {}})
def finish_experiment(service: TheService, loaded: TheDataset, name: Name, body: FinishBody) -> Experiment:
    """Ends an experiment and keeps its results. With `keep`, that variant's options become the scenario's."""
    return experiments.finish(service, loaded, name, body)


@routes.delete("/experiments/{name}", status_code=204)
async def delete_experiment(service: TheService, dataset: Name, name: Name) -> None:
    """Deletes an experiment and its results. The scenario stays as it is."""
    await service.write(experiments.remove, dataset, name)
