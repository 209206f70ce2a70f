"""Turns one author's timeline into what is worth reading alone: threads joined, replies to others left out."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from engine.annotations import AnnotatedPost, Annotation

_BETWEEN_PARTS = "\n\n"


def threads(timeline: Iterable[AnnotatedPost]) -> Iterator[list[AnnotatedPost]]:
    """Each post that starts something, followed by the author's own replies under it.

    A reply to oneself inside somebody else's conversation leads back to no such start, and is left out too.
    """
    items = sorted(timeline, key=lambda item: (item.post.created_at, len(item.post.id), item.post.id))
    answers: dict[str, list[AnnotatedPost]] = {}
    starts = []
    for item in items:
        if item.post.reply_to and not item.post.repost_of:
            answers.setdefault(item.post.reply_to.id, []).append(item)
        else:
            starts.append(item)
    for start in starts:
        parts, waiting = [], [start]
        while waiting:
            parts.append(waiting.pop())
            waiting += reversed(answers.pop(parts[-1].post.id, []))
        yield parts


def joined(parts: Sequence[AnnotatedPost]) -> AnnotatedPost:
    """One post with the first part's id and time."""
    first, posts = parts[0], [part.post for part in parts]
    if len(parts) == 1:
        return first
    text = _BETWEEN_PARTS.join(post.text for post in posts)
    mentions, offset = [], 0
    for part in parts:
        in_text = (one for one in part.annotation.mentions if one.end <= len(part.post.text))
        mentions += [replace(one, start=one.start + offset, end=one.end + offset) for one in in_text]
        offset += len(part.post.text) + len(_BETWEEN_PARTS)
    # What the first part quotes or links to follows the whole text.
    moved = len(text) - len(first.post.text)
    after_text = (one for one in first.annotation.mentions if one.start > len(first.post.text))
    mentions += [replace(one, start=one.start + moved, end=one.end + moved) for one in after_text]
    post = replace(
        first.post,
        text=text,
        mentioned=tuple(dict.fromkeys(account for post in posts for account in post.mentioned)),
        links=tuple(dict.fromkeys(link for post in posts for link in post.links)),
        media=tuple(media for post in posts for media in post.media),
        warning=next(filter(None, (post.warning for post in posts)), ""),
    )
    vector = _mean([part.annotation.vector for part in parts])
    fine_vector = _mean([part.annotation.fine_vector for part in parts])
    return AnnotatedPost(post, Annotation(first.annotation.lang, tuple(mentions), vector, fine_vector))


def _mean(parts: Sequence[bytes]) -> bytes:
    vectors = [np.frombuffer(part, np.int8) for part in parts if part]
    if not vectors:
        return b""
    total = np.sum(vectors, axis=0, dtype=np.float32)
    return bytes(np.rint(127 * total / max(float(np.linalg.norm(total)), 1)).astype(np.int8))
