"""Which languages posts are in."""

from datetime import datetime

import sqlalchemy as sa

from storage.content.posts import posts


def counts(connection: sa.Connection, since: datetime) -> dict[str, int]:
    """Of the public posts written since then and annotated."""
    query = sa.select(posts.c.lang, sa.func.count()).group_by(posts.c.lang)
    query = query.where(posts.c.created_at >= since, posts.c.lang.is_not(None), posts.c.owner_id.is_(None))
    return {row[0]: row[1] for row in connection.execute(query)}
