import asyncio

from app.api.routing import LiveDataset, TheService, router
from app.service import scenarios
from app.service.recommendations import Scenario
from app.service.replies import Listing
from app.service.scenarios import ScenarioReply
from app.values import Name

routes = router("Scenarios")


@routes.get("/scenarios")
async def list_scenarios(live: LiveDataset) -> Listing[ScenarioReply]:
    """Every scenario, by name."""
    return {"results": [scenarios.describe(live, name) for name in sorted(live.dataset.scenarios)]}


@routes.get("/scenarios/{name}")
async def get_scenario(live: LiveDataset, name: Name) -> ScenarioReply:
    """A scenario's options."""
    return scenarios.describe(live, name)


@routes.put("/scenarios/{name}")
async def put_scenario(service: TheService, live: LiveDataset, name: Name, body: Scenario) -> ScenarioReply:
    """Stores a list's options under a name, so that a frontend need only send that."""
    await asyncio.to_thread(scenarios.check, live, body)
    await service.write(scenarios.store, live.dataset.name, name, body)
    return {"name": name, "options": body.model_dump(exclude_unset=True)}


@routes.delete("/scenarios/{name}", status_code=204)
async def delete_scenario(service: TheService, live: LiveDataset, name: Name) -> None:
    """Deletes a scenario."""
    scenarios.describe(live, name)
    await service.write(scenarios.store, live.dataset.name, name, None)
