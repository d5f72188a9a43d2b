"""Runs migrations on the connection that `app.store.migrate` hands over, inside its transaction."""

from alembic import context

import app.store.log.tables  # noqa: F401 - adds its tables to `metadata`
from app.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
