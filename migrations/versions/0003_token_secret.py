"""The secret that signs user tokens, and a version for the keys."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    table = op.create_table(
        "installation",
        sa.Column("token_secret", sa.Text(), primary_key=True),
        sa.Column("keys_version", sa.BigInteger(), nullable=False),
    )
    op.bulk_insert(table, [{"token_secret": secrets.token_hex(32), "keys_version": 0}])
