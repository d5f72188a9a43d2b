"""`likewise serve`."""

import os
from typing import Annotated

import typer

from app.cli.common import HomeOption, finish_job, open_service
from app.cli.greeting import greet
from app.logs import configure_logs
from app.service.access.keys import make_first_key
from app.service.data.demo import DEMO, load_demo

SHUTDOWN_SECONDS = 20
# On a busy machine a worker can take many seconds to start, and must not be taken for dead.
WORKER_SILENCE_SECONDS = 120


def serve(
    demo: Annotated[
        bool, typer.Option("--demo", envvar="LIKEWISE_DEMO", help="Load the bundled films as `demo`.")
    ] = False,
    open_: Annotated[
        bool,
        typer.Option(
            "--open", envvar="LIKEWISE_OPEN", help="Let this machine call everything with no key, for local work."
        ),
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
    # The other commands need no web framework, and start sooner without it.
    import uvicorn

    # Workers read their settings from the environment.
    os.environ.update(LIKEWISE_DEMO=str(demo), LIKEWISE_OPEN=str(open_), LIKEWISE_ACCESS_LOG=str(access_log))
    with open_service(home) as service:
        settings = service.installation.settings
        if demo:
            load_demo(service)
            # Before listening, so that the very first call gets a real answer.
            if job := service.train_what_is_missing(DEMO):
                finish_job(service, job, "Training")
        configure_logs(settings)
        make_first_key(service.installation)
        greet(service, host, port)

    os.environ["LIKEWISE_HOME"] = str(settings.home)
    uvicorn.run(
        "app.main:app",
        host=host,
        port=port,
        workers=workers,
        http="app.api.protocol:LimitedProtocol",
        access_log=False,
        log_config=None,
        # Nothing here reads the forwarded address, and the guard wants the real peer.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=WORKER_SILENCE_SECONDS,
    )
