"""The log of writes, the record of erasures, and what a dataset must remember besides."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("write_id", "erasures", "bulk_since"):
        op.add_column("datasets", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("is_demo", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column(
        "datasets",
        sa.Column("declared_attributes", sa.JSON(), nullable=False, server_default='{"items": [], "users": []}'),
    )
    # Not 0, since the write-ahead log may hold what was erased before this upgrade.
    op.add_column("installation", sa.Column("purge_due", sa.BigInteger(), nullable=False, server_default="1"))
    op.create_table(
        "writes",
        sa.Column("dataset", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("write_id", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erasures",
        sa.Column("dataset", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("erased_at", sa.BigInteger(), nullable=False),
        sa.Column("row_digests", sa.JSON(), nullable=False),
    )
    op.create_index("erasures_by_time", "erasures", ["dataset", "erased_at"])
