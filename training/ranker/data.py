"""A replay folder's history, annotated, and cut in time into what is known and what is to be predicted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from bot.sources.files.replay_files import annotate_all, read_distinct_posts
from engine.annotations import AnnotatedPost
from engine.entities.annotator import Annotator
from engine.interests.community import POSTS_PER_FRIEND
from engine.interests.sparse import Mask, term_ids
from engine.interests.terms import addressed_accounts, shared_account
from engine.knowledge.base import KnowledgeBase
from engine.posts import local_id
from engine.ranking.replay import Day, replay
from engine.readers import Reader

CACHE = Path("build/annotated")
WEEK = timedelta(days=7)
LAST_DAYS, FEWEST_POSTS = 3, 2
_OFFICE = re.compile(r"congress\w{0,2}man|congress|senat(or|e)|house|press|team|elect|vote|dems|gop|^rep|^sen|for|\d|_")
_SURNAME_LETTERS = 5


class Query(NamedTuple):
    """One reader's day. Each mask has a value per candidate."""

    day: Day
    reader: Reader
    engaged: Mask
    judged: Mask
    """Not by the reader or a namesake, and not naming the reader: such posts reach them anyway."""
    stranger: Mask
    """By an author whom the reader had never reposted, quoted or mentioned."""


def annotated(path: Path, knowledge: KnowledgeBase, cache_folder: Path) -> list[AnnotatedPost]:
    """Annotating takes minutes, so the result is kept until the file, the tagger or the knowledge base changes."""
    stamp = f"{path.resolve()} {path.stat().st_mtime} {Annotator(knowledge).version}"
    kept = cache_folder / f"{path.parent.name}-{path.name.partition('.')[0]}-{term_ids([stamp])[0]}.msgpack"
    if not kept.exists():
        cache_folder.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(msgspec.msgpack.encode(annotate_all(read_distinct_posts(path), knowledge, threads=1)))
    return msgspec.msgpack.decode(kept.read_bytes(), type=list[AnnotatedPost])


def week_starts(history: Sequence[AnnotatedPost]) -> list[datetime]:
    """Of each whole week that has at least a week before it, oldest first."""
    times = [item.post.created_at for item in history]
    weeks = (_end(history) - min(times) + timedelta(days=1)) // WEEK
    return [_end(history) - back * WEEK for back in range(weeks - 1, 0, -1)]


def cuts(history: Sequence[AnnotatedPost]) -> list[datetime]:
    """Where to cut it for training: by weeks, or where it is too short for that, before each of its last days."""
    return week_starts(history) or [_end(history) - timedelta(days=back) for back in range(LAST_DAYS, 0, -1)]


def _end(history: Sequence[AnnotatedPost]) -> datetime:
    last = max(item.post.created_at for item in history)
    return last.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)


def queries(
    history: Sequence[AnnotatedPost], start: datetime, knowledge: KnowledgeBase, latest_posts: int = POSTS_PER_FRIEND
) -> Iterator[Query]:
    """The week's posts, to rank from the time before it. Its reposts and quotes are the answers, and are hidden."""
    past = [item for item in history if item.post.created_at < start]
    week = {i.post.id: i for i in history if start <= i.post.created_at < start + WEEK and not i.post.repost_of}
    week = {key: item for key, item in week.items() if not (item.post.quote_of and item.post.quote_of.id in week)}
    engaged: defaultdict[str, set[str]] = defaultdict(set)
    known: defaultdict[str, set[str | None]] = defaultdict(set)
    for post in (item.post for item in history):
        if (source := post.repost_of or post.quote_of) and source.id in week:
            engaged[post.author.key].add(source.id)
        if post.created_at < start:
            known[post.author.key].update([shared_account(post), *addressed_accounts(post)])

    for day in replay(past, week.values(), dict.fromkeys(engaged, ()), knowledge, latest_posts):
        candidates = day.candidates
        for key, reader in day.readers.items():
            wanted = np.array([post in engaged[key] for post in candidates.ids])
            # Of someone who has yet to post, there is nothing to learn but what is popular.
            if not wanted.any() or sum(item.post.created_at < start for item in reader.posts) < FEWEST_POSTS:
                continue
            is_reader = np.array([_namesakes(key, account.key) for account in candidates.accounts])
            judged = ~is_reader[candidates.writers]
            judged[candidates.naming[candidates.named == candidates.account_places.get(key, -1)]] = False
            if (wanted & judged).any():
                stranger = np.array([account.key not in known[key] for account in candidates.accounts])
                yield Query(day, reader, wanted & judged, judged, stranger[candidates.writers])


def _namesakes(one: str, other: str) -> bool:
    """Whether two handles look like one person's official and campaign accounts."""
    return one == other or not _name_parts(one).isdisjoint(_name_parts(other))


@cache
def _name_parts(key: str) -> frozenset[str]:
    name = _OFFICE.sub(" ", local_id(key))
    parts = (name[start : start + _SURNAME_LETTERS] for start in range(len(name) - _SURNAME_LETTERS + 1))
    return frozenset(part for part in parts if " " not in part)
