import asyncio

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.api.metrics import exposition
from app.api.routing import TheService, router
from app.errors import Forbidden

routes = router("Operations", "")


@routes.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(service: TheService, request: Request) -> Response:
    """Prometheus metrics, for all workers together."""
    if not request.scope["caller"].reaches(None):
        raise Forbidden("Metrics name every dataset, so they need a key that is for all of them.")
    # Not on the requests' threads, since metrics matter most under overload.
    text = await asyncio.to_thread(exposition, request.state.counts.totals(), service)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
