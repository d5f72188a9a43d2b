from app.api.routing import router
from app.service.models import definitions
from app.service.models.definitions import Algorithm
from app.service.replies import Listing

routes = router("Models", "/v1/algorithms")


@routes.get("")
def list_algorithms() -> Listing[Algorithm]:
    """The algorithms that a model can be defined with, each with the JSON Schema of its parameters."""
    return {"results": definitions.algorithms()}
