"""Keep the sentence encoder's vector of a post, and what a reader said was wrong with a card."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("posts", sa.Column("fine_vector", sa.LargeBinary(), nullable=True))
    op.add_column("ratings", sa.Column("cause", sa.Text(), nullable=True))
