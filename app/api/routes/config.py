from typing import Annotated

from fastapi import Query

from app.api.routing import TheService, router
from app.service import config
from app.service.config import Applied, Applying, Config, ConfigReply
from app.values import Name

routes = router("Datasets")


@routes.get("/config")
def get_config(service: TheService, dataset: Name) -> ConfigReply:
    """The settings, model definitions and scenarios that have been set, as one document."""
    return config.export(service.installation, dataset)


@routes.put("/config")
def put_config(service: TheService, dataset: Name, body: Config, query: Annotated[Applying, Query()]) -> Applied:
    """Makes the dataset's configuration that of the document, whole or not at all, and lists the changes."""
    return config.apply(service, dataset, body, query.dry_run)
