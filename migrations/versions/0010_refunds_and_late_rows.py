"""The refunds that exports of orders have told of, and what a bookmark needs to notice rows that come late."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "refunds",
        sa.Column("dataset", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("order", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("item", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("revenue", sa.Double()),
        sa.Column("holds_until", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.add_column("bookmarks", sa.Column("ranges", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("bookmarks", sa.Column("awaited", sa.BigInteger(), nullable=False, server_default="0"))
