"""Ranking past days, each with only what was known by its end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from engine.annotations import AnnotatedPost
from engine.interests.community import POSTS_PER_FRIEND, Community
from engine.knowledge.base import KnowledgeBase
from engine.ranking.page.selection import own_posts
from engine.ranking.pool import Candidates, Pool
from engine.ranking.ranking import Ranking
from engine.readers import Rating, Reader


class Day(NamedTuple):
    date: date
    now: datetime
    candidates: Candidates
    readers: dict[str, Reader]
    """By account key."""


def replay(
    history: Sequence[AnnotatedPost],
    candidates: Iterable[AnnotatedPost],
    ratings: Mapping[str, Sequence[Rating]],
    knowledge: KnowledgeBase,
    latest_posts: int = POSTS_PER_FRIEND,
) -> Iterator[Day]:
    """Each UTC day of the candidates, for the readers whose account keys are the keys of `ratings`."""
    by_day: defaultdict[date, list[AnnotatedPost]] = defaultdict(list)
    for item in candidates:
        by_day[item.post.created_at.astimezone(UTC).date()].append(item)
    own: dict[str, list[AnnotatedPost]] = {key: [] for key in ratings}
    community = None
    for day in sorted(by_day):
        now = datetime.combine(day, time.max, UTC)
        new = by_day[day] if community else [*history, *by_day[day]]
        community = community.updated(new, now) if community else Community.of(new, now, latest_posts)
        for item in new:
            if item.post.author.key in own:
                own[item.post.author.key].append(item)
        readers = {key: Reader(frozenset({key}), posts=tuple(own[key]), ratings=tuple(ratings[key])) for key in own}
        yield Day(day, now, Pool(by_day[day], community, knowledge, quoted=False).seen_by(), readers)


def best_places(ranking: Ranking, limit: int) -> list[int]:
    """The best candidates that are not the reader's own, with none of a digest's other rules."""
    order = ranking.order
    places: list[int] = order[~own_posts(ranking.interests.reader, ranking.candidates)[order]][:limit].tolist()
    return places
