"""Runs stored posts and typed interests through the entity pipeline."""

from collections.abc import Sequence

import sqlalchemy as sa
import structlog
from msgspec.structs import replace

from bot.digests.app import DigestsApp
from bot.digests.models import Models
from engine.annotations import Annotation
from engine.entities.annotator import Annotator
from engine.posts import Post
from storage.content import accounts, annotations
from storage.people import preferences

log = structlog.get_logger()


def annotate_posts(app: DigestsApp, condition: sa.ColumnElement[bool], limit: int, *, shared: bool = False) -> int:
    """Annotate up to `limit` matching posts, and return how many there were."""
    loaded = app.models()
    annotator = loaded.annotator
    with app.db.begin() as connection:
        waiting = annotations.waiting(connection, condition, limit, shared=shared)
        readable = {one.id: one.post for one in waiting if one.has_text}
        found = dict(zip(readable, _annotate(connection, annotator, list(readable.values())), strict=True))
        textless = {one.id: one.annotator_version for one in waiting if not one.has_text}
        earlier = annotations.by_ids(connection, textless, annotator.vector_version)
        for key, made_by in textless.items():
            kept = earlier[key].annotation if key in earlier else Annotation("", ())
            # A stopgap knows no title, and links that it dropped could not be found again without the text.
            found[key] = kept if loaded.is_stopgap else _renamed(loaded, kept, made_by)
        annotations.save(connection, found, annotator.version, annotator.vector_version, app.now())
    return len(waiting)


def annotate_preferences(app: DigestsApp, subscriber_id: int, loaded: Models) -> None:
    annotator = loaded.annotator
    with app.db.begin() as connection:
        preferences.rekey_entities(connection, subscriber_id, annotator.version, loaded.knowledge.moved_key)
        if waiting := preferences.of(connection, subscriber_id, unless_version=annotator.version):
            for preference, found in zip(waiting, annotator.annotate([one.label for one in waiting]), strict=True):
                preferences.annotate(connection, subscriber_id, preference, found, annotator.version)


def _annotate(connection: sa.Connection, annotator: Annotator, batch: Sequence[Post]) -> list[Annotation]:
    """A text that many have reposted is read once."""
    known = accounts.by_keys(connection, (account.key for post in batch for account in post.mentioned), trusted=True)
    names = {account.handle.lower(): account.name for account in known.values() if account.name}
    texts = [(post.content, post.lang) for post in batch]
    distinct = list(dict.fromkeys(texts))
    found = dict(zip(distinct, _isolating_failures(annotator, distinct, names), strict=True))
    return [found[text] for text in texts]


def _isolating_failures(
    annotator: Annotator, texts: Sequence[tuple[str, str]], names: dict[str, str]
) -> list[Annotation]:
    """One text that breaks the pipeline goes without entities, and holds up no other."""
    try:
        return annotator.annotate([text for text, _ in texts], [lang for _, lang in texts], names)
    except Exception:
        if len(texts) == 1:
            # If a plain text fails too, the fault is the pipeline's and the posts must wait.
            annotator.annotate(["A plain sentence."])
            log.exception("post_not_annotated")
            return [Annotation(texts[0][1], ())]
    half = len(texts) // 2
    return _isolating_failures(annotator, texts[:half], names) + _isolating_failures(annotator, texts[half:], names)


def _renamed(loaded: Models, annotation: Annotation, made_by: str) -> Annotation:
    """Without its text a post cannot be read again, but its entities can follow the knowledge base."""
    mentions = (
        replace(one, key=loaded.annotator.current_key(loaded.knowledge.moved_key(one.key, made_by), one.name))
        for one in annotation.mentions
    )
    return replace(annotation, mentions=tuple(mentions))
