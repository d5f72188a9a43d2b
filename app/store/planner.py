"""Keeps PostgreSQL quick on a dataset that its statistics do not show.

It takes such a dataset for one row, and so may read all of its users or items to find one. `bulk.refresh_statistics`
cannot always help, since it skips a table that another import or autovacuum has locked.
"""

from collections.abc import Sequence

from app.store import bulk
from app.store.database import Database
from app.store.datasets import Dataset
from app.store.edit import ANALYZED_FROM_ROWS, TABLES, Edit
from app.values import Side

# No dataset can have this name.
STATISTICS_TURN = "/statistics"
# Statistics are renewed once a dataset has this many times the users or items that they show.
TOLERATED_RATIO = 10


def each_record(edit: Edit, side: Side, positions: Sequence[int]) -> tuple[str, Sequence[object]]:
    """SQL with one parameter that chooses one user or item, and its value for each of these distinct positions."""
    own = f"dataset = {edit.dataset.id} AND position"
    if len(positions) == 1 or not bulk.is_postgres(edit.connection):
        return f"{own} = ?", positions
    # A row's address needs no index. It holds until the row is written, which nobody else can do during an edit.
    query = f"SELECT position, ctid::text FROM {side} WHERE {own} IN {bulk.listed(positions)}"
    addresses = dict(bulk.rows(edit.connection, query))
    return "ctid = ?::tid", [addresses[position] for position in positions]


def catch_up(database: Database, dataset: Dataset) -> None:
    """Renews the statistics if they show far fewer users or items than this dataset has."""
    for side in TABLES:
        if database.is_remote and (count := getattr(dataset, side)) >= ANALYZED_FROM_ROWS:
            with database.writing(STATISTICS_TURN) as connection:
                query = f"EXPLAIN (FORMAT JSON) SELECT FROM {side} WHERE dataset = {dataset.id}"
                if TOLERATED_RATIO * connection.exec_driver_sql(query).scalar_one()[0]["Plan"]["Plan Rows"] < count:
                    bulk.refresh_statistics(connection, side)
