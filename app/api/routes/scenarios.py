import asyncio

from app.api.routing import TheDataset, TheService, router
from app.service.lists import scenarios
from app.service.lists.scenarios import ScenarioBody, ScenarioReply, Scenarios
from app.values import Name

routes = router("Scenarios")


@routes.get("/scenarios")
async def list_scenarios(loaded: TheDataset) -> Scenarios:
    """The stored scenarios by name, and the built-in ones."""
    return scenarios.every(loaded)


@routes.get("/scenarios/{name}")
async def get_scenario(loaded: TheDataset, name: Name) -> ScenarioReply:
    """A scenario's options."""
    return scenarios.describe(loaded, name)


@routes.put("/scenarios/{name}")
async def put_scenario(service: TheService, loaded: TheDataset, name: Name, body: ScenarioBody) -> ScenarioReply:
    """Stores a list's options under a name, so that a frontend need only send that."""
    await asyncio.to_thread(scenarios.check, loaded, body)
    await service.write(scenarios.store, loaded.dataset.name, name, body)
    return {"name": name, "options": body.model_dump(exclude_unset=True)}


@routes.delete("/scenarios/{name}", status_code=204)
async def delete_scenario(service: TheService, loaded: TheDataset, name: Name) -> None:
    """Deletes a stored scenario. A built-in one of that name then answers again."""
    scenarios.describe(loaded, name)
    await service.write(scenarios.store, loaded.dataset.name, name, None)
