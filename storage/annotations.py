"""What the entity pipeline found in each post, and posts read together with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from engine.annotations import AnnotatedPost, Annotation, Mention
from engine.posts import Post
from storage.posts import posts
from storage.schema import Text, Time, chunks, insert_new, metadata, upsert

mentions = sa.Table(
    "mentions",
    metadata,
    sa.Column("post_id", Text, sa.ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("start_offset", sa.Integer, primary_key=True),
    sa.Column("end_offset", sa.Integer, nullable=False),
    sa.Column("type", Text, nullable=False),
    sa.Column("entity", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sqlite_with_rowid=False,
)

# One row: the annotator that a process loaded last. Posts that another annotated before then are done again.
annotator = sa.Table(
    "annotator",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("version", Text, nullable=False),
    sa.Column("vector_version", Text, nullable=False),
    sa.Column("loaded_at", Time, nullable=False),
)


class Waiting(NamedTuple):
    id: str
    post: Post
    has_text: bool


def unannotated() -> sa.ColumnElement[bool]:
    return posts.c.annotator_version == ""


def register(connection: sa.Connection, version: str, vector_version: str, now: datetime) -> None:
    upsert(connection, annotator, [{"id": 1, "version": version, "vector_version": vector_version, "loaded_at": now}])


def vector_version(connection: sa.Connection) -> str:
    """For processes that read vectors without loading a model."""
    return connection.scalar(sa.select(annotator.c.vector_version)) or ""


def outdated(connection: sa.Connection) -> sa.ColumnElement[bool]:
    """The time limit keeps machines with different versions from redoing each other's work for ever."""
    if not (latest := connection.execute(sa.select(annotator)).first()):
        return sa.false()
    # Two ranges can use the index, where "not equal" reads every row.
    theirs = posts.c.annotator_version
    other = sa.or_(sa.and_(theirs > "", theirs < latest.version), theirs > latest.version)
    return sa.and_(other, posts.c.annotated_at <= latest.loaded_at)


def count(connection: sa.Connection, condition: sa.ColumnElement[bool], at_most: int) -> int:
    found = sa.select(posts.c.id).where(condition).limit(at_most).subquery()
    return connection.execute(sa.select(sa.func.count()).select_from(found)).scalar_one()


def waiting(connection: sa.Connection, condition: sa.ColumnElement[bool], limit: int, *, shared: bool) -> list[Waiting]:
    """Newest first, and locked until the commit. Workers that share a backlog each get different posts."""
    query = sa.select(posts.c.id, posts.c.body, posts.c.has_text).where(condition)
    query = query.order_by(posts.c.annotator_version.desc(), posts.c.created_at.desc()).limit(limit)
    return [Waiting(*row) for row in connection.execute(query.with_for_update(skip_locked=shared, key_share=True))]


def save(
    connection: sa.Connection, found: Mapping[str, Annotation], version: str, vector_version: str, now: datetime
) -> None:
    """Replace the annotations of the posts with these row ids."""
    if not found:
        return
    stamp = {"annotator_version": version, "vector_version": vector_version, "annotated_at": now}
    connection.execute(
        posts.update().where(posts.c.id == sa.bindparam("key")).values(stamp),
        [{"key": key, "lang": found[key].lang, "vector": found[key].vector} for key in sorted(found)],
    )
    columns = mentions.c.keys()
    for chunk in chunks(found):
        connection.execute(mentions.delete().where(mentions.c.post_id.in_(chunk)))
        rows = [
            dict(zip(columns, (key, one.start, one.end, one.type, one.key, one.name), strict=True))
            for key in chunk
            for one in found[key].mentions
        ]
        insert_new(connection, mentions, rows)


def load(
    connection: sa.Connection, condition: sa.ColumnElement[bool], vector_version: str, limit: int | None = None
) -> dict[str, AnnotatedPost]:
    """Annotated posts by row id, newest first. A vector of another version is left out, so none is ever compared."""
    query = sa.select(posts.c.id, posts.c.body, posts.c.lang, posts.c.vector, posts.c.vector_version)
    query = query.where(condition, posts.c.annotated_at.is_not(None))
    rows = connection.execute(query.order_by(posts.c.created_at.desc(), posts.c.id).limit(limit)).all()
    named = defaultdict(list)
    for chunk in chunks(row[0] for row in rows):
        in_order = sa.select(mentions).where(mentions.c.post_id.in_(chunk)).order_by(*mentions.primary_key)
        for key, *fields in connection.execute(in_order).all():
            named[key].append(Mention(*fields))
    return {
        key: AnnotatedPost(post, Annotation(lang, tuple(named[key]), vector if version == vector_version else b""))
        for key, post, lang, vector, version in rows
    }


def by_ids(connection: sa.Connection, ids: Iterable[str], vector_version: str) -> dict[str, AnnotatedPost]:
    loaded = (load(connection, posts.c.id.in_(chunk), vector_version) for chunk in chunks(ids))
    return {key: item for part in loaded for key, item in part.items()}


def stream(connection: sa.Connection, ids: Iterable[str], vector_version: str) -> Iterator[AnnotatedPost]:
    """As `by_ids`, holding only a few thousand posts at a time."""
    for chunk in chunks(ids):
        yield from by_ids(connection, chunk, vector_version).values()
