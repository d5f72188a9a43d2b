"""What the commands share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer
from pydantic import BaseModel, TypeAdapter, ValidationError
from rich.console import Console
from rich.progress import Progress

from app.artifacts.backups import has_database
from app.service import jobs
from app.service.service import Service
from app.settings import Settings
from app.store.jobs import Job
from app.values import Name

# Users' text is never read as markup.
output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def checked_name(text: str) -> str:
    try:
        return TypeAdapter(Name).validate_python(text)
    except ValidationError:
        raise typer.BadParameter("a name has up to 64 letters, digits, '_', '.' and '-'") from None


DatasetName = Annotated[str, typer.Argument(callback=checked_name, help="The dataset's name.")]
ModelName = Annotated[str, typer.Argument(callback=checked_name, help="The model's name.")]
JsonSwitch = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
HomeOption = Annotated[Path | None, typer.Option(help="The folder for data and models (LIKEWISE_HOME).")]


def print_json(reply: object) -> None:
    print(orjson.dumps(reply, option=orjson.OPT_INDENT_2).decode())


def settings_for(home: Path | None) -> Settings:
    return Settings(home=home) if home else Settings()


def open_service(home: Path | None) -> Service:
    # The default home goes by the working directory, so a command may have been meant for another.
    if not has_database(settings := settings_for(home)) and "home" not in settings.model_fields_set:
        errors.print(f"Starting a new installation in {settings.home}. To use another, name it with --home.")
    return Service(settings)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bars:
        task = bars.add_task(label, total=1)
        yield lambda share: bars.update(task, completed=share)


def finish_job(service: Service, job: Job, label: str) -> dict[str, Any]:
    """Waits for a job and returns its result. If no server's trainer is running, this process runs the job."""
    if service.installation.settings.trainer:
        service.trainer.start(on_schedule=False)
    else:
        errors.print("LIKEWISE_TRAINER is false here, so this waits for a trainer such as `likewise worker`.")
    with progress_bar(label) as progress:
        return jobs.result_of(service.wait_for(job, progress))


def with_options(model: type[BaseModel]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command a flag for each field of an API's query, and passes them on as `options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            values = {name: given.pop(name) for name in model.model_fields}
            command(options=model.model_validate({k: v for k, v in values.items() if v is not None}), **given)

        parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        for name, field in model.model_fields.items():
            is_switch = field.annotation in (bool, bool | None)
            kind: Any = bool if is_switch else list[str] if "list[" in str(field.annotation) else str
            flag = f"--{name.replace('_', '-')}"
            flags = [flag, f"-{name}"] if len(name) == 1 else [flag] if field.annotation is bool else []
            annotation = Annotated[kind | None, typer.Option(*flags, help=field.description)]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
