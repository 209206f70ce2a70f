"""The newest message seen, for channels that cannot be asked for "those since"."""

import sqlalchemy as sa

from storage.database.schema import Text, metadata, upsert

channel_cursors = sa.Table(
    "channel_cursors",
    metadata,
    sa.Column("channel", Text, primary_key=True),
    sa.Column("cursor", Text, nullable=False),
)


def of(connection: sa.Connection, channel: str) -> str | None:
    query: sa.Select[str] = sa.select(channel_cursors.c.cursor).filter_by(channel=channel)
    return connection.scalar(query)


def save(connection: sa.Connection, channel: str, cursor: str) -> None:
    upsert(connection, channel_cursors, [{"channel": channel, "cursor": cursor}])
