"""What `likewise serve` says at its start: how to get in, and what answers without a key."""

import logging
import shlex
import sys
from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import quote

from app.cli.common import errors
from app.service.access import keys
from app.service.data import demo
from app.service.service import Service
from app.settings import Settings

log = logging.getLogger("likewise")


def greet(service: Service, host: str, port: int) -> None:
    """Prints how to reach the server. Only a terminal gets the key, since a log may be collected."""
    on_terminal = sys.stderr.isatty()
    settings, url = service.installation.settings, _url(host, port)
    lines = [*_about_the_key(settings, url, show_key=on_terminal), *_about_keyless_calls(service, url)]
    if on_terminal:
        errors.print("", *lines, "", sep="\n")
    else:
        for line in lines:
            log.info("%s", line.strip())


def _url(host: str, port: int) -> str:
    """The server's URL. With port 0 the system has yet to choose one, which the log then names."""
    try:
        address = ip_address(host)
        host = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
    except ValueError:
        host = host or "localhost"
    return f"http://{host}:{port or 'PORT'}"


def _command(settings: Settings, words: str) -> str:
    home = f" --home {shlex.quote(str(settings.home))}" if "home" in settings.model_fields_set else ""
    return f"`likewise {words}{home}`"


def _about_the_key(settings: Settings, url: str, show_key: bool) -> Iterator[str]:
    key = keys.operator_key(settings)
    if settings.api_key:
        yield "The admin key is LIKEWISE_API_KEY."
    elif key is None:
        yield f"Calls need one of the stored keys. {_command(settings, 'keys create --scope admin')} makes another."
    else:
        yield f"The admin key is in {settings.key_file}, and {_command(settings, 'keys show')} prints it."
        if settings.model_store and not settings.api_key_file:
            yield "Other replicas do not know it. Give all of them one LIKEWISE_API_KEY or LIKEWISE_API_KEY_FILE."
    shown = key if show_key and not settings.api_key else None
    yield f"  Dashboard: {url}/#key={quote(shown, safe='')}" if shown else f"  Dashboard: {url}"
    yield f'  API:       curl -H "Authorization: Bearer {shown or "$KEY"}" {url}/v1/datasets'


def _about_keyless_calls(service: Service, url: str) -> Iterator[str]:
    settings = service.installation.settings
    if settings.open:
        yield "With --open, this machine may call everything with no key. It is for local work."
    elif not settings.demo:
        return
    elif not demo.is_offered(settings):
        yield "Since LIKEWISE_API_KEY is set, the demo needs a key too."
    elif demo.is_marked(service.installation):
        yield "From this machine, the demo answers questions and takes ratings and events with no key."
    else:
        yield (
            f"The dataset {demo.DEMO!r} may hold your own data, so it needs a key. For a fresh demo that needs none, "
            f"start with another --home, or DELETE {url}/v1/datasets/{demo.DEMO} and start again."
        )
