"""Each model's previous version, its hold after a rollback, and the retraining that was not published."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for name in ("basis", "previous", "rejected"):
        op.add_column("models", sa.Column(name, sa.JSON(none_as_null=True)))
    op.add_column("models", sa.Column("held", sa.Boolean(), nullable=False, server_default=sa.false()))
