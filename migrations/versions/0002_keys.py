"""Access keys."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("datasets", sa.JSON(none_as_null=True)),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("keys_by_digest", "keys", ["digest"], unique=True)
