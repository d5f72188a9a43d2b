from fastapi import Request

from app.api.routing import TheDataset, TheService, router
from app.service.access import tokens
from app.service.access.tokens import TokenReply, TokenRequest
from app.service.data.records import MergeBody
from app.service.outcomes import people

routes = router("Keys", changing="read")


@routes.post("/tokens", status_code=201, responses={409: {}})
async def create_token(service: TheService, request: Request, loaded: TheDataset, body: TokenRequest) -> TokenReply:
    """Makes a short-lived token with which a browser gets one user's or guest's lists, and sends their events."""
    reply = tokens.issue(service.keyring, loaded, request.scope["caller"], body)
    if body.user and body.guest_secret and (guest := tokens.guest_of(body.guest_secret)) != body.user:
        await people.merge(service, loaded.dataset.name, body.user, MergeBody(guest=guest))
    return reply
