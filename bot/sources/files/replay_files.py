"""The files that `quartile rank` reads: past posts, candidates, readers and ratings."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from bot.lines import read_lines, read_records
from bot.sources.files.post_file import account, post_id, read_posts
from engine.annotations import AnnotatedPost
from engine.entities.parallel import annotate_stream, refine_stream
from engine.errors import InputError
from engine.knowledge.base import KnowledgeBase
from engine.posts import Post
from engine.readers import Rating


class _RatingLine(msgspec.Struct):
    reader: str
    post: str | int
    rating: Annotated[int, msgspec.Meta(ge=0, le=3)]


def read_distinct_posts(path: Path) -> list[Post]:
    """Of two lines with one id, the later holds."""
    return list({post.id: post for post in read_posts(path)}.values())


def read_readers(path: Path) -> dict[str, str]:
    """Each reader's name as written, by account key."""
    names: dict[str, str] = {}
    for number, line in read_lines(path):
        if len(line.split()) > 1 or line == "@":
            raise InputError(f"{path}, line {number}: expected one reader's name a line.")
        names.setdefault(account(line).key, line)
    if not names:
        raise InputError(f"{path} names no reader.")
    return names


def read_ratings(path: Path, history: Iterable[Post]) -> dict[str, dict[str, int]]:
    """Ratings by account key and post id. Of two ratings of one post, the later holds."""
    known = {post.id for post in history}

    def parse(record: dict[str, Any]) -> tuple[str, str, int]:
        line = msgspec.convert(record, _RatingLine, strict=False)
        if post_id(line.post) not in known:
            raise ValueError(f"the rated post {line.post} is not in the history")
        return account(line.reader).key, post_id(line.post), line.rating

    ratings: dict[str, dict[str, int]] = {}
    for reader, post, value in read_records(path, parse):
        ratings.setdefault(reader, {})[post] = value
    return ratings


def with_posts(
    readers: Iterable[str], ratings: Mapping[str, Mapping[str, int]], history: Iterable[AnnotatedPost]
) -> dict[str, list[Rating]]:
    """Each reader's ratings. The file gives no times, so a rating is as old as its post."""
    items = {item.post.id: item for item in history}
    return {
        key: [Rating(items[post], value, items[post].post.created_at) for post, value in ratings.get(key, {}).items()]
        for key in readers
    }


def refined(
    items: Sequence[AnnotatedPost], needed: Collection[str], knowledge: KnowledgeBase, threads: int
) -> list[AnnotatedPost]:
    """The posts with these ids get their fine vectors."""
    chosen = [item for item in items if item.post.id in needed]
    found = refine_stream(((item.post.content, item.annotation) for item in chosen), knowledge, threads)
    fine = {item.post.id: AnnotatedPost(item.post, one) for item, one in zip(chosen, found, strict=True)}
    return [fine.get(item.post.id, item) for item in items]


def annotate_all(
    posts: Sequence[Post], knowledge: KnowledgeBase, threads: int, advance: Callable[[int], None] = lambda _: None
) -> list[AnnotatedPost]:
    """Each distinct text is annotated once, however often it was reposted."""
    texts = [(post.content, post.lang) for post in posts]
    distinct = list(dict.fromkeys(texts))
    stream = annotate_stream(distinct, knowledge, processes=threads)
    annotations = {}
    annotated = []
    for post, text in zip(posts, texts, strict=True):
        if text not in annotations:
            annotations[text] = next(stream)
        annotated.append(AnnotatedPost(post, annotations[text]))
        advance(1)
    # Lets the stream stop its workers.
    next(stream, None)
    return annotated
