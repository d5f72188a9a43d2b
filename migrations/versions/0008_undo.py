"""Recent imports, their journal, and the long writes that are under way."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _key(name: str, type_: type[sa.types.TypeEngine[Any]]) -> sa.Column[Any]:
    return sa.Column(name, type_(), primary_key=True, autoincrement=False)


def _required(name: str, type_: type[sa.types.TypeEngine[Any]]) -> sa.Column[Any]:
    return sa.Column(name, type_(), nullable=False)


def upgrade() -> None:
    op.add_column("items", sa.Column("removed", sa.Boolean(), nullable=False, server_default=sa.false()))
    own: dict[str, list[sa.Column[Any]]] = {
        "users": [sa.Column("basket", sa.Text()), sa.Column("rewritten_version", sa.BigInteger())],
        "items": [
            *(sa.Column(name, sa.Boolean()) for name in ("hidden", "withdrawn", "deleted", "removed")),
            *(sa.Column(name, sa.BigInteger()) for name in ("available_from", "expires_at", "created_at", "arrivals")),
        ],
    }
    for side, columns in own.items():
        op.add_column(side, sa.Column("created_version", sa.BigInteger(), nullable=False, server_default="0"))
        op.add_column(side, sa.Column("stamps", sa.JSON()))
        op.create_table(
            f"replaced_{side}",
            _key("dataset", sa.Integer),
            _key("write", sa.BigInteger),
            _key("position", sa.Integer),
            sa.Column("key", sa.Text()),
            sa.Column("attributes", sa.JSON()),
            sa.Column("version", sa.BigInteger()),
            sa.Column("created_version", sa.BigInteger()),
            sa.Column("stamps", sa.JSON()),
            *columns,
        )
    op.create_table(
        "replaced_interactions",
        _key("dataset", sa.Integer),
        _key("write", sa.BigInteger),
        _key("user", sa.Integer),
        _key("item", sa.Integer),
        _key("type", sa.SmallInteger),
        _key("order", sa.Text),
        _key("stamp", sa.BigInteger),
        sa.Column("value", sa.Double()),
        sa.Column("time", sa.BigInteger()),
        sa.Column("arrival", sa.BigInteger()),
        sa.Column("price", sa.Double()),
        sa.Column("list_id", sa.BigInteger()),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "imports",
        _key("dataset", sa.Integer),
        _key("version", sa.BigInteger),
        _required("id", sa.Text),
        _required("created_at", sa.BigInteger),
        _required("first_arrival", sa.BigInteger),
        _required("last_arrival", sa.BigInteger),
        _required("entries", sa.BigInteger),
        sa.Column("undone_version", sa.BigInteger()),
        sa.Column("undone_at", sa.BigInteger()),
        _required("reports", sa.JSON),
        _required("before", sa.JSON),
        _required("after", sa.JSON),
    )
    op.create_table(
        "holds",
        _key("name", sa.Text),
        _required("id", sa.Integer),
        _required("write", sa.BigInteger),
        _required("users", sa.Integer),
        _required("items", sa.Integer),
        _required("arrivals", sa.BigInteger),
        _required("began_at", sa.BigInteger),
    )
