"""Each subscriber's friend ranks and entity weights. They are derived, so a rebuild replaces them."""

from collections.abc import Mapping

import sqlalchemy as sa

from storage.schema import Text, metadata, subscriber_column, upsert

friends = sa.Table(
    "friends",
    metadata,
    subscriber_column(primary_key=True),
    sa.Column("account", Text, primary_key=True, index=True),
    # The thesis's relative rank: 0.9 for the closest friend, down to 0.1.
    sa.Column("rank", sa.Double, nullable=False),
)


def save_friends(connection: sa.Connection, subscriber_id: int, ranks: Mapping[str, float]) -> None:
    connection.execute(friends.delete().filter_by(subscriber_id=subscriber_id))
    rows = [{"subscriber_id": subscriber_id, "account": key, "rank": rank} for key, rank in ranks.items()]
    upsert(connection, friends, rows)


def friends_of(connection: sa.Connection, subscriber_id: int) -> dict[str, float]:
    """Ranks by account key, closest first."""
    query = sa.select(friends.c.account, friends.c.rank).filter_by(subscriber_id=subscriber_id)
    return dict(connection.execute(query.order_by(friends.c.rank.desc(), friends.c.account)).all())
