"""Prices and list ids of events, experiments, and the list log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _key(name: str, type_: type[sa.types.TypeEngine[Any]]) -> sa.Column[Any]:
    return sa.Column(name, type_(), primary_key=True, autoincrement=False)


def _required(name: str, type_: type[sa.types.TypeEngine[Any]]) -> sa.Column[Any]:
    return sa.Column(name, type_(), nullable=False)


def upgrade() -> None:
    op.add_column("datasets", sa.Column("experiments", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("interactions", sa.Column("price", sa.Double()))
    op.add_column("interactions", sa.Column("list_id", sa.BigInteger()))
    op.add_column("users", sa.Column("rewritten_version", sa.BigInteger()))
    op.create_table(
        "event_ids",
        _key("dataset", sa.Integer),
        _key("digest", sa.BigInteger),
        _required("arrived_at", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_index("event_ids_by_time", "event_ids", ["dataset", "arrived_at"])
    op.create_table(
        "merges",
        _key("dataset", sa.Integer),
        _key("version", sa.BigInteger),
        _required("guest", sa.BigInteger),
        _required("person", sa.BigInteger),
        _required("merged_at", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table("log_backlog", _key("dataset", sa.BigInteger), _key("user", sa.Integer), sqlite_with_rowid=False)
    op.create_table(
        "log_counts",
        _key("dataset", sa.BigInteger),
        _key("hour", sa.Integer),
        _key("scenario", sa.Text),
        _key("model", sa.Text),
        _key("sources", sa.Text),
        _key("first", sa.Integer),
        _key("last", sa.Integer),
        _required("lists", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "log_cursors",
        _key("dataset", sa.BigInteger),
        _required("began_at", sa.BigInteger),
        _required("version", sa.BigInteger),
        _required("arrivals", sa.BigInteger),
        _required("erasures", sa.BigInteger),
        _required("lists", sa.BigInteger),
        _required("impressions", sa.BigInteger),
    )
    op.create_table(
        "log_fatigue",
        _key("dataset", sa.BigInteger),
        _key("person", sa.BigInteger),
        _key("item", sa.Integer),
        _required("count", sa.Double),
        _required("time", sa.BigInteger),
        _required("tired_at", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_index("log_fatigue_by_change", "log_fatigue", ["tired_at"])
    op.create_table(
        "log_impressions",
        _key("dataset", sa.BigInteger),
        _key("person", sa.BigInteger),
        _key("item", sa.Integer),
        _key("mark", sa.BigInteger),
        _required("time", sa.BigInteger),
        _required("list_id", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_index("log_impressions_by_time", "log_impressions", ["dataset", "time"])
    op.create_table(
        "log_lists",
        _key("dataset", sa.BigInteger),
        _key("id", sa.BigInteger),
        _required("person", sa.BigInteger),
        _required("scenario", sa.Text),
        _required("model", sa.Text),
        _required("model_version", sa.BigInteger),
        _required("experiment", sa.Text),
        _required("variant", sa.Text),
        _required("items", sa.Text),
        _required("details", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_index("log_lists_by_person", "log_lists", ["dataset", "person", "id"])
    op.create_table(
        "log_outcomes",
        _key("dataset", sa.BigInteger),
        _key("user", sa.Integer),
        _key("item", sa.Integer),
        _key("arrival", sa.BigInteger),
        _required("type", sa.SmallInteger),
        _required("person", sa.BigInteger),
        _required("time", sa.BigInteger),
        _required("revenue", sa.Double),
        _required("list_id", sa.BigInteger),
        _required("scenario", sa.Text),
        _required("model", sa.Text),
        _required("source", sa.Text),
        _required("position", sa.Integer),
        _required("experiment", sa.Text),
        _required("variant", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_index("log_outcomes_by_list", "log_outcomes", ["dataset", "list_id"])
    op.create_index("log_outcomes_by_time", "log_outcomes", ["dataset", "time"])
    op.create_table(
        "log_participants",
        _key("dataset", sa.BigInteger),
        _key("person", sa.BigInteger),
        _key("experiment", sa.Text),
        _required("variant", sa.Text),
        _required("joined_at", sa.BigInteger),
        _required("merged_at", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_index("log_participants_by_merge", "log_participants", ["merged_at"])
    op.create_table(
        "log_people",
        _key("dataset", sa.BigInteger),
        _key("person", sa.BigInteger),
        _required("user", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "log_trials",
        _key("dataset", sa.BigInteger),
        _key("item", sa.Integer),
        _required("places", sa.BigInteger),
        sqlite_with_rowid=False,
    )
