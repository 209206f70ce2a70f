"""What the entity pipeline found in each post, and posts read together with it."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from engine.annotations import AnnotatedPost, Annotation, Mention
from engine.posts import Post
from storage.content.posts import UPDATE_BY_KEY, posts, row_of, take_generations, written_by
from storage.database.schema import Text, Time, chunks, insert_new, metadata, upsert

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
    sa.Column("generation", sa.BigInteger, nullable=False, server_default="0"),
    # Rises when posts are deleted, which leaves no row to take a generation.
    sa.Column("deletions", sa.BigInteger, nullable=False, server_default="0"),
)


class Waiting(NamedTuple):
    id: str
    post: Post
    has_text: bool
    annotator_version: str


def unannotated() -> sa.ColumnElement[bool]:
    return posts.c.annotator_version == ""


def unannotated_by(authors: Collection[str]) -> sa.ColumnElement[bool]:
    return sa.and_(unannotated(), written_by(authors))


def unannotated_uploads(subscriber_id: int) -> sa.ColumnElement[bool]:
    return sa.and_(unannotated(), posts.c.owner_id == subscriber_id)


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


def count(connection: sa.Connection, condition: sa.ColumnElement[bool], at_most: int | None = None) -> int:
    found = sa.select(posts.c.id).where(condition).limit(at_most).subquery()
    return connection.execute(sa.select(sa.func.count()).select_from(found)).scalar_one()


def waiting(connection: sa.Connection, condition: sa.ColumnElement[bool], limit: int, *, shared: bool) -> list[Waiting]:
    """Newest first, and locked until the commit. Workers that share a backlog each get different posts."""
    query = sa.select(posts.c.id, posts.c.body, posts.c.has_text, posts.c.annotator_version).where(condition)
    query = query.order_by(posts.c.annotator_version.desc(), posts.c.created_at.desc()).limit(limit)
    return [Waiting(*row) for row in connection.execute(query.with_for_update(skip_locked=shared, key_share=True))]


def save(
    connection: sa.Connection, found: Mapping[str, Annotation], version: str, vector_version: str, now: datetime
) -> None:
    """Replace the annotations of the posts with these row ids."""
    if not found:
        return
    for chunk in chunks(found):
        connection.execute(mentions.delete().where(mentions.c.post_id.in_(chunk)))
    _add_mentions(connection, found)
    numbered = zip(sorted(found), take_generations(connection, len(found)), strict=True)
    connection.execute(
        UPDATE_BY_KEY.values(_stamp(version, vector_version, now)),
        [{"key": key, "lang": found[key].lang, "vector": found[key].vector, "generation": n} for key, n in numbered],
    )


def keep_shown(
    connection: sa.Connection, items: Sequence[AnnotatedPost], version: str, vector_version: str, now: datetime
) -> list[str]:
    """Store the copies that cards and ratings refer to, one for all subscribers, and return their row ids."""
    ids = [_shown_id(item.post) for item in items]
    shown = dict(sorted(zip(ids, items, strict=True), key=lambda pair: pair[0]))
    stamp = {**_stamp(version, vector_version, now), "role": "shown"}
    stored = set(connection.scalars(sa.select(posts.c.id).where(posts.c.id.in_(ids))))
    new = {key: item for key, item in shown.items() if key not in stored}
    rows = [
        {**row_of(item.post, now), **stamp, "id": key, "lang": item.annotation.lang, "vector": item.annotation.vector}
        for key, item in new.items()
    ]
    insert_new(connection, posts, rows)
    _add_mentions(connection, {key: item.annotation for key, item in new.items()})
    return ids


def _shown_id(post: Post) -> str:
    """Copies share a row only if they agree in every word, name and link, since a server can forge any of them."""
    digest = hashlib.sha256(ascii(replace(post, counts=None)).encode()).hexdigest()
    return f"shown:{post.id}:{digest[:32]}"


def _stamp(version: str, vector_version: str, now: datetime) -> dict[str, object]:
    return {"annotator_version": version, "vector_version": vector_version, "annotated_at": now}


def _add_mentions(connection: sa.Connection, found: Mapping[str, Annotation]) -> None:
    columns = mentions.c.keys()
    rows = [
        dict(zip(columns, (key, one.start, one.end, one.type, one.key, one.name), strict=True))
        for key, annotation in found.items()
        for one in annotation.mentions
    ]
    insert_new(connection, mentions, rows)


def counters(connection: sa.Connection) -> Sequence[int]:
    """The latest generation, and the count of deletions."""
    return connection.execute(sa.select(annotator.c.generation, annotator.c.deletions)).first() or (0, 0)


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
    """As `by_ids`, in the order given and holding only a few thousand posts at a time."""
    for chunk in chunks(ids):
        loaded = by_ids(connection, chunk, vector_version)
        yield from (loaded[key] for key in chunk if key in loaded)
