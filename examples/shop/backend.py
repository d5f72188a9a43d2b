"""The shop's backend. It holds the key, gives each browser a token, and reports the orders."""

import secrets
import time
from pathlib import Path
from typing import Annotated, Any

import httpx
from fastapi import Body, Cookie, FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse

# A visitor can send any event that their token allows, so purchases are left to the checkout.
EVENT_TYPES = ["impression", "click"]
PRICE = 4.5


def create_app(likewise: httpx.Client) -> FastAPI:
    """`likewise` calls the dataset with a `write` key."""
    app, opened = FastAPI(openapi_url=None), time.time()
    # The user of each browser, by its session cookie. A real shop has sessions of its own.
    users: dict[str, str] = {}

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        html = Path(__file__).with_name("index.html").read_text("utf-8")
        return html.replace("LIKEWISE_URL", str(likewise.base_url.join("/")).rstrip("/")).replace(
            "FILM_PRICE", str(PRICE)
        )

    @app.post("/likewise-token")
    def token(
        response: Response,
        guest_secret: Annotated[str | None, Body(embed=True)] = None,
        signed_in: Annotated[bool, Cookie()] = False,
    ) -> Any:
        # A real shop takes the user from its own session. The secret is all that is taken from the browser.
        request = {"user": "member" if signed_in else None, "guest_secret": guest_secret, "event_types": EVENT_TYPES}
        reply = likewise.post("/tokens", json=request).raise_for_status().json()
        users[session := secrets.token_urlsafe()] = reply["user"]
        response.set_cookie("session", session, httponly=True)
        return reply

    @app.post("/checkout", status_code=204)
    def checkout(
        item: Annotated[str, Body()], session: Annotated[str, Cookie()], list_id: Annotated[str | None, Body()] = None
    ) -> None:
        """A real shop takes the payment first. The user and the price are the shop's own, and not the browser's."""
        if session not in users:
            raise HTTPException(401, "Load the page again.")
        line = {"user": users[session], "item": item, "type": "purchase", "order": secrets.token_hex(8), "price": PRICE}
        likewise.post("/events", json=[line | {"list_id": list_id}]).raise_for_status()

    @app.get("/report")
    def report() -> Any:
        """For the example's sake. A real shop shows this to its staff alone."""
        return likewise.get("/reports", params={"since": opened}).raise_for_status().json()

    return app
