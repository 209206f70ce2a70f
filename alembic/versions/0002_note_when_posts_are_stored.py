"""Note when each post was stored, and how often posts have been deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("posts", sa.Column("stored_at", sa.DateTime(), nullable=True))
    # The true time is unknown. This one makes no old post look as if it had been collected late.
    op.execute("UPDATE posts SET stored_at = CASE WHEN created_at < checked_at THEN created_at ELSE checked_at END")
    op.create_index(op.f("ix_posts_stored_at"), "posts", ["stored_at"], unique=False)
    op.add_column("annotator", sa.Column("deletions", sa.BigInteger(), server_default="0", nullable=False))
