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
    """503 while the server starts. It is 200 once every dataset can serve, or five seconds after the first can."""
    if not service.ready.is_set():
        raise Unavailable("Start-up training is not done yet. Try again in a moment.")
    return {"status": "ready"}
