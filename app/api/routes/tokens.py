from fastapi import Request

from app.api.routing import TheDataset, TheService, router
from app.service.access import tokens
from app.service.access.tokens import TokenReply, TokenRequest

routes = router("Keys", changing="read")


@routes.post("/tokens", status_code=201, responses={409: {}})
async def create_token(service: TheService, request: Request, loaded: TheDataset, body: TokenRequest) -> TokenReply:
    """Makes a short-lived token with which a browser gets one user's or guest's lists, and sends their events."""
    return tokens.issue(service.keyring, loaded, request.scope["caller"], body)
