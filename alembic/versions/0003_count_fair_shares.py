"""Count each subscriber's shares and each account's posts, and bound a digest's wait for its sources."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "usage",
        sa.Column("subscriber_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("share", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("used", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["subscriber_id"], ["subscribers.id"], name=op.f("fk_usage_subscriber_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("subscriber_id", "share", name=op.f("pk_usage")),
    )
    op.add_column("cursors", sa.Column("counted_on", sa.Date(), nullable=True))
    op.add_column("cursors", sa.Column("counted", sa.Integer(), server_default="0", nullable=False))
    op.add_column("collections", sa.Column("prepare_by", sa.DateTime(), nullable=True))
    op.add_column("collections", sa.Column("unread", sa.Text(), nullable=True))
    op.add_column("errands", sa.Column("past_share", sa.Boolean(), server_default=sa.false(), nullable=False))
