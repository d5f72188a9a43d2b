"""Reading what the journal of recent imports holds of one user."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from app.store.datasets import Dataset
from app.store.tables import imports, items
from app.store.tables import replaced_interactions as rows
from app.store.tables import replaced_users as users
from app.values import Attributes


def of_user(connection: Connection, dataset: Dataset, position: int) -> tuple[list[Attributes], Sequence[Any]]:
    """Their earlier attributes, and their earlier rows in the form of `interactions.history`. The oldest come first."""
    # Naming the writes lets the database find the user by the key.
    writes = select(imports.c.version).where(imports.c.dataset == dataset.id)
    own = (users.c.dataset == dataset.id, users.c.write.in_(writes), users.c.position == position)
    attributes = connection.scalars(select(users.c.attributes).where(*own).order_by(users.c.write)).all()
    query = (
        select(items.c.key, items.c.attributes, *rows.c["type", "order", "value", "time", "price", "list_id"])
        .join(items, (items.c.dataset == rows.c.dataset) & (items.c.position == rows.c.item))
        .where(rows.c.dataset == dataset.id, rows.c.write.in_(writes), rows.c.user == position)
        .where(rows.c.value.is_not(None))
    )
    return list(filter(None, attributes)), connection.execute(query.order_by(rows.c.time, rows.c.write)).all()
