"""`likewise serve`."""

import gc
import os
import secrets
from typing import Annotated

import typer

from app.cli.common import HomeOption, errors, finish_job, open_service
from app.logs import configure_logs
from app.service.demo import DEMO, load_demo
from app.settings import Settings

KEY_FILE = "api-key"
SHUTDOWN_SECONDS = 20
# On a busy machine a worker can take many seconds to start, and must not be taken for dead.
WORKER_SILENCE_SECONDS = 120


def serve(
    demo: Annotated[
        bool, typer.Option("--demo", envvar="LIKEWISE_DEMO", help="Load the bundled films as `demo`.")
    ] = False,
    host: Annotated[str, typer.Option(envvar="LIKEWISE_HOST")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="LIKEWISE_PORT", min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(envvar="LIKEWISE_WORKERS", min=1)] = 1,
    access_log: Annotated[
        bool, typer.Option("--access-log", envvar="LIKEWISE_ACCESS_LOG", help="Log each request.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Migrate the database, train what has no saved model, and serve."""
    # Collections at the usual rate walk the libraries' objects again and again as they load.
    gc.set_threshold(20_000)
    # The other commands need no web framework, and start sooner without it.
    import uvicorn

    from app.api.guard import is_loopback

    with open_service(home) as service:
        settings, has_key = service.home.settings, service.keyring.needs_key
        if demo:
            load_demo(service)
            # Before listening, so that the very first call gets a real answer.
            if job := service.train_what_is_missing(DEMO):
                finish_job(service, job, "Training")

    # Workers read their settings from the environment.
    os.environ["LIKEWISE_HOME"] = str(settings.home)
    # A key that was made here goes on working when others are created.
    was_made = settings.api_key is None and (settings.home / KEY_FILE).exists()
    if not is_loopback(host) and (was_made or not (has_key or settings.trusted_networks)):
        os.environ["LIKEWISE_API_KEY"] = _kept_key(settings, host)
    os.environ["LIKEWISE_ACCESS_LOG"] = str(access_log)
    configure_logs(settings)
    uvicorn.run(
        "app.main:app",
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        log_config=None,
        # Nothing here reads the forwarded address, and the guard wants the real peer.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=WORKER_SILENCE_SECONDS,
    )


def _kept_key(settings: Settings, host: str) -> str:
    """The key is kept, so that a restart does not lock its callers out, and is printed only when it is made."""
    file = settings.home / KEY_FILE
    if file.exists() and (key := file.read_text().strip()):
        errors.print(f"Listening on {host} needs a key. Using the one in {file}")
        return key
    key = secrets.token_urlsafe(32)
    file.touch(mode=0o600)
    file.write_text(key + "\n")
    print(f"Listening on {host} needs a key, so one was made and saved in {file}. Send it as:")
    print(f"Authorization: Bearer {key}", flush=True)
    return key
