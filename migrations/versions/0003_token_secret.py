"""The secret that signs user tokens."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    table = op.create_table("installation", sa.Column("token_secret", sa.Text(), primary_key=True))
    op.bulk_insert(table, [{"token_secret": secrets.token_hex(32)}])
