from fastapi import Request

from app.api.routing import LiveDataset, TheService, router
from app.service import tokens
from app.service.tokens import TokenReply, TokenRequest

routes = router("Keys", changing="read")


@routes.post("/tokens", status_code=201, responses={409: {}})
async def create_token(service: TheService, request: Request, live: LiveDataset, body: TokenRequest) -> TokenReply:
    """Makes a short-lived token with which a browser gets one user's or guest's lists, and sends their events."""
    return tokens.issue(service.keyring, live, request.scope["caller"], body)
