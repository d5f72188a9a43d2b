from typing_extensions import TypedDict

from app.api.routing import TheService, router
from app.errors import Unavailable

routes = router("Operations", "", reading=None)


class Health(TypedDict):
    status: str


@routes.get("/health/live")
async def is_live() -> Health:
    """The process answers."""
    return {"status": "live"}


@routes.get("/health/ready")
async def is_ready(service: TheService) -> Health:
    """200 once start-up training is done, and 503 until then."""
    if not service.ready.is_set():
        raise Unavailable("Start-up training is not done yet. Try again in a moment.")
    return {"status": "ready"}
