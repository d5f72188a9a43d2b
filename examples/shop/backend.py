"""The shop's backend. It holds the key, and gives each browser a token."""

import time
from pathlib import Path
from typing import Annotated, Any

import httpx
from fastapi import Body, Cookie, FastAPI
from fastapi.responses import HTMLResponse

EVENT_TYPES = ["impression", "click", "purchase"]


def create_app(likewise: httpx.Client) -> FastAPI:
    """`likewise` calls the dataset with a `write` key."""
    app, opened = FastAPI(openapi_url=None), time.time()

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        html = Path(__file__).with_name("index.html").read_text("utf-8")
        return html.replace("LIKEWISE_URL", str(likewise.base_url.join("/")).rstrip("/"))

    @app.post("/likewise-token")
    def token(
        guest_secret: Annotated[str | None, Body(embed=True)] = None, signed_in: Annotated[bool, Cookie()] = False
    ) -> Any:
        # A real shop takes the user from its own session. The secret is all that is taken from the browser.
        request = {"user": "member" if signed_in else None, "guest_secret": guest_secret, "event_types": EVENT_TYPES}
        return likewise.post("/tokens", json=request).raise_for_status().json()

    @app.get("/report")
    def report() -> Any:
        """For the example's sake. A real shop shows this to its staff alone."""
        return likewise.get("/reports", params={"since": opened}).raise_for_status().json()

    return app
