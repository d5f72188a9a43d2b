"""The rows of some of a dataset's users, as they are now and as they were at an earlier moment."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, select

from app.engine.data.interactions import COLUMNS, Interactions, order_code
from app.store.datasets import Dataset
from app.store.edit import batches
from app.store.interactions import HISTORY_ROW
from app.store.tables import interactions as table


def before_and_after(
    connection: Connection, dataset: Dataset, users: Sequence[int], arrivals: int
) -> tuple[Interactions, Interactions]:
    """These users' rows among the first so many arrivals, and all that `dataset` had. Users keep their positions."""
    query = select(*(table.c[name] for name in ("user", *COLUMNS, "arrival"))).where(
        table.c.dataset == dataset.id, table.c.arrival < dataset.arrivals
    )
    found = (row for batch in batches(users) for row in connection.execute(query.where(table.c.user.in_(batch))))
    rows = np.fromiter(((*row[:-2], order_code(row[-2]), row[-1]) for row in found), HISTORY_ROW)

    def grouped(chosen: np.ndarray) -> Interactions:
        columns = {name: chosen[name] for name in COLUMNS}
        return Interactions.of(chosen["user"], dataset.users, columns, chosen["arrival"])

    return grouped(rows[rows["arrival"] < arrivals]), grouped(rows)
