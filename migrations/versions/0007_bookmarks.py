"""How far each query of another database has been imported."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "bookmarks",
        sa.Column("dataset", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("query", sa.Text(), primary_key=True),
        sa.Column("seen", sa.LargeBinary(), nullable=False),
        sa.Column("start", sa.Text()),
        sa.Column("next_start", sa.Text()),
        sa.Column("moved_at", sa.BigInteger(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
    )
