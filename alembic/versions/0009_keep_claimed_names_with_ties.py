"""Move the names that only an upload gave from the shared accounts to the profiles that hold those accounts.

Nothing says whose upload it was, so every profile that has the account keeps the name that it has been showing.
"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_NAMES = ("handle", "name", "url")


def upgrade() -> None:
    for name in _NAMES:
        op.add_column("ties", sa.Column(name, sa.Text(), nullable=False, server_default=sa.text("''")))
    ties = sa.table("ties", *map(sa.column, ("account", *_NAMES)))
    texts = (sa.column(name, sa.Text) for name in ("key", "lower_handle", *_NAMES))
    accounts = sa.table("accounts", *texts, sa.column("claimed", sa.Boolean))
    claimed = accounts.c.claimed
    names = {name: accounts.c[name] for name in _NAMES}
    op.execute(ties.update().where(ties.c.account == accounts.c.key, claimed).values(names))
    op.execute(accounts.update().where(claimed).values(name="", url=""))
    # A Mastodon key spells out its handle, which is therefore nobody's claim.
    is_in_key = accounts.c.key == "mastodon:" + accounts.c.handle
    op.execute(accounts.update().where(claimed, ~is_in_key).values(handle="", lower_handle=""))
