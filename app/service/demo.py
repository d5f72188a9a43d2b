"""The bundled dataset."""

from importlib import resources

from app.formats.options import ImportOptions
from app.service.imports import Source, load
from app.service.service import Service

DEMO = "demo"


def load_demo(service: Service) -> None:
    """A dataset of that name is left as it is, with whatever was written to it."""
    if DEMO not in service.names():
        with resources.as_file(resources.files("app.data") / "items.csv") as items:
            kinds = ("items", "users", "ratings", "events")
            sources = [Source(kind, items.with_stem(kind), f"{kind}.csv") for kind in kinds]  # type: ignore[arg-type]
            load(service.home, DEMO, sources, ImportOptions(), lambda _: None)
