"""Starts Likewise with the demo's films, and the shop, on this machine only. All is forgotten when it ends."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import typer
import uvicorn
from backend import create_app


def stock(likewise: httpx.Client) -> None:
    likewise.post("/demo", params={"wait": True}).raise_for_status()
    settings = {"public_attributes": ["year", "genres", "director", "plot"]}
    likewise.put(str(likewise.base_url).rstrip("/"), json=settings).raise_for_status()
    # These give searches, and the look-up of one film, their own rows in the report.
    likewise.put("/scenarios/search", json={"n": 6}).raise_for_status()
    likewise.put("/scenarios/film", json={"n": 1}).raise_for_status()
    likewise.post("/train", params={"wait": True}).raise_for_status()


def main(port: int = 8080, likewise_port: int = 8081) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    key, url = secrets.token_urlsafe(), f"http://127.0.0.1:{likewise_port}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LIKEWISE_")}
    environment |= {
        "LIKEWISE_API_KEY": key,
        "LIKEWISE_CORS_ORIGINS": f"http://127.0.0.1:{port},http://localhost:{port}",
    }
    likewise = httpx.Client(
        base_url=f"{url}/v1/datasets/films",
        headers={"Authorization": f"Bearer {key}"},
        timeout=None,
        # Connecting is tried again while the server starts.
        transport=httpx.HTTPTransport(retries=8),
    )
    command = [str(Path(sys.executable).with_name("likewise")), "serve", "--port", str(likewise_port), "--home"]
    with tempfile.TemporaryDirectory() as home, subprocess.Popen([*command, home], env=environment) as server:
        try:
            stock(likewise)
            print(f"\nThe shop is at http://127.0.0.1:{port}, and Likewise's key is {key}", flush=True)
            uvicorn.run(create_app(likewise), host="127.0.0.1", port=port, log_level="warning")
        finally:
            server.terminate()


if __name__ == "__main__":
    typer.run(main)
