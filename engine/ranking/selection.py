"""From scores to a page of cards."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from engine.annotations import AnnotatedPost
from engine.entities.nil import nil_key
from engine.interests.sparse import Bag, Floats, Mask
from engine.knowledge.keys import alias_key
from engine.posts import Account
from engine.ranking.phrases import containing
from engine.ranking.pool import Candidates
from engine.ranking.ranking import Ranking
from engine.ranking.stories import Stories, story_keys
from engine.ranking.top_reasons import top_reasons
from engine.readers import Preference, Reader
from engine.reasons import Reason, Verdict

PAGE = 10
PER_AUTHOR = 2
ENTITY_SHARE = 0.5
"""Of a page, the most that may name one entity."""
EXPLORING_FROM = 4
"""The fewest cards, itself included, among which one may be from outside the usual."""
LOUD = 0.5
"""An author with more than this share of the candidates does not set the bar for the others."""


class Pick(NamedTuple):
    id: str
    """The original post's id."""
    item: AnnotatedPost
    """May be a repost, where the original is not stored: credit `item.post.writer`."""
    sharers: tuple[Account, ...]
    score: float
    reasons: tuple[Reason, ...]
    """What to print on the card: the largest terms of its largest causes."""
    terms: tuple[Reason, ...]
    """All terms, largest first. They add up to `score`."""
    stories: tuple[str, ...]
    """To store, and pass as `sent` from now on."""
    exploring: bool
    """Whether this is the slot for something outside the usual."""
    recommended: bool
    """Whether it is in the top quartile: the prediction that the thesis's accuracy judges."""


class Selection(NamedTuple):
    cards: list[Pick]
    more: bool
    """Whether the top quartile holds another page."""
    candidates: int
    eligible: int


def third_quartile(scores: Floats) -> float:
    """The value at place 3(n + 1)/4 (equation 3.28)."""
    return float(np.quantile(scores, 0.75, method="weibull")) if len(scores) else np.inf


def own_posts(reader: Reader, candidates: Candidates) -> Mask:
    """What the reader wrote, or has already reposted, quoted, answered or liked."""
    own = candidates.per_account((key, 1) for key in reader.accounts)[candidates.writers] > 0
    rows = candidates.pool.rows
    posts = [item.post for item in (*reader.posts, *reader.likes)]
    keys = [post.original_id for post in posts] + [r.id for p in posts for r in (p.quote_of, p.reply_to) if r]
    seen = [rows[key] for key in keys if key in rows]
    return own | np.isin(candidates.rows, seen)


def select_page(
    ranking: Ranking, size: int = PAGE, sent: Iterable[str] = (), explore: bool = True, languages: Collection[str] = ()
) -> Selection:
    """The best cards that tell no story in `sent`, the `stories` of all recent cards.

    For a further page, call it again with this page's stories added. With `languages`, posts known to be in
    another are left out.
    """
    return _Selection(ranking, size, sent, explore, languages).page()


def why_not(
    ranking: Ranking, post_id: str, size: int = PAGE, sent: Iterable[str] = (), languages: Collection[str] = ()
) -> tuple[Verdict, list[Reason]]:
    """What `select_page` does with this post, and the terms of its score."""
    place = ranking.candidates.find(post_id)
    if place is None:
        return Verdict("not_a_candidate"), []
    verdict = _Selection(ranking, size, sent, True, languages).verdict(place)
    position = int(np.flatnonzero(ranking.order == place)[0]) + 1
    return Verdict(verdict.outcome, verdict.label, position, len(ranking.order)), ranking.terms(place)


class _Selection:
    def __init__(
        self, ranking: Ranking, size: int, sent: Iterable[str], explore: bool, languages: Collection[str]
    ) -> None:
        self._ranking, self._candidates, self._size = ranking, ranking.candidates, size
        self._sent, self._told = Stories(sent), Stories()
        self._authors: Counter[str] = Counter()
        self._entities: Counter[str] = Counter()
        self._barred = self._bars(languages)
        self._allowed = np.ones(len(self._candidates), bool)
        for _, barred in self._barred:
            self._allowed &= ~barred
        self._eligible = self._allowed & ranking.evidence & (ranking.scores >= self._cut())

        self._picked: list[int] = []
        self._passed_over: dict[int, Verdict] = {}
        self._more = False
        self._fill(ranking.order[self._eligible[ranking.order]].tolist())
        self._explored = self._explore() if explore and len(self._picked) + 1 >= EXPLORING_FROM <= size else None

    def page(self) -> Selection:
        cards = [self._card(place) for place in self._picked]
        return Selection(cards, self._more, int(self._allowed.sum()), int(self._eligible.sum()))

    def verdict(self, place: int) -> Verdict:
        if place in self._picked:
            return Verdict("picked")
        for verdict, barred in self._barred:
            if barred[place]:
                return verdict
        if self._sent.has(story_keys(self._item(place).post)):
            return Verdict("already_sent")
        if not self._ranking.evidence[place]:
            return Verdict("no_evidence")
        return self._passed_over.get(place, Verdict("later_page" if self._eligible[place] else "below_quartile"))

    def _fill(self, eligible: list[int]) -> None:
        """Picks the best posts, but gives each subject that the reader asked for its turn before any gets more."""
        wish, turn = self._ranking.wish, math.ceil(self._size / max(self._ranking.wishes, 1))
        served: Counter[int] = Counter()
        waiting: list[int] = []
        last_wished = int(np.flatnonzero(wish[eligible] >= 0).max(initial=-1))
        queue = iter(eligible)
        for place in islice(queue, last_wished + 1):
            if len(self._picked) == self._size or (wish[place] >= 0 and served[wish[place]] >= turn):
                waiting.append(place)
            elif self._consider(place):
                served[wish[place]] += 1
        for place in chain(waiting, queue):
            if len(self._picked) < self._size:
                self._consider(place)
            elif self._more or self._is_new(place):
                self._more = True
                break
        self._picked.sort(key=eligible.index)

    def _bars(self, languages: Collection[str]) -> list[tuple[Verdict, Mask]]:
        candidates, reader = self._candidates, self._ranking.interests.reader
        bars = [(Verdict("own"), own_posts(reader, candidates))]
        bars += [(Verdict("muted", p.label), self._muted(p)) for p in reader.preferences if p.stance == "muted"]
        if languages:
            wanted, spoken = {"", "und", *languages}, candidates.pool.languages
            bars.append((Verdict("language"), np.array([spoken[row] not in wanted for row in candidates.rows], bool)))
        return bars

    def _muted(self, mute: Preference) -> Mask:
        candidates = self._candidates
        if mute.kind == "phrase":
            return containing(mute.key, candidates)
        if mute.kind == "entity":
            # By its name too, in case the tagger missed it, and by its last word where that was left unlinked.
            surname = nil_key(alias_key(mute.label).rpartition(" ")[2])
            named = candidates.contents.mentions.dot(Bag.of({mute.key: 1})) > 0
            for place in np.flatnonzero(candidates.contents.mentions.dot(Bag.of({surname: 1}))).tolist():
                mentions = self._item(place).annotation.mentions
                named[place] |= any(mention.key == surname and mention.type == "Person" for mention in mentions)
            return named | containing(mute.label, candidates)
        is_muted = candidates.per_account([(mute.key, 1)]) > 0
        muted = is_muted[candidates.writers]
        for place in candidates.naming[is_muted[candidates.named]]:
            quote = self._item(place).post.quote_of
            muted[place] |= quote is not None and quote.author.key == mute.key
        # And what reaches the reader only because the muted account shared it.
        for place in candidates.shared[is_muted[candidates.sharers]]:
            muted[place] |= candidates.appearances[place] == 1
        return muted

    def _cut(self) -> float:
        """Posts that tie with the third quartile are in, so that a day of equal scores is not an empty one."""
        scores, writers = self._ranking.scores[self._allowed], self._candidates.writers[self._allowed]
        posts = np.bincount(writers)
        if len(scores) and posts.max() > LOUD * len(scores):
            return min(third_quartile(scores), third_quartile(scores[writers != posts.argmax()]))
        return third_quartile(scores)

    def _item(self, place: int) -> AnnotatedPost:
        return self._candidates.pool.item(self._candidates.rows[place])

    def _is_new(self, place: int) -> bool:
        stories = story_keys(self._item(place).post)
        return not self._sent.has(stories) and not self._told.has(stories)

    def _consider(self, place: int) -> bool:
        writer = self._candidates.accounts[self._candidates.writers[place]]
        if self._authors[writer.key] >= PER_AUTHOR:
            return self._defer(place, Verdict("author_limit", writer.label))
        item = self._item(place)
        names = {mention.key: mention.name for mention in item.annotation.mentions}
        if full := [name for key, name in names.items() if self._entities[key] >= max(2, ENTITY_SHARE * self._size)]:
            return self._defer(place, Verdict("entity_limit", full[0]))
        stories = story_keys(item.post)
        if self._sent.has(stories) or self._told.has(stories):
            self._passed_over[place] = Verdict("same_story")
            return False
        self._picked.append(place)
        self._told.add(stories)
        self._authors[writer.key] += 1
        self._entities.update(names.keys())
        return True

    def _defer(self, place: int, verdict: Verdict) -> bool:
        self._passed_over[place] = verdict
        self._more = self._more or (bool(self._eligible[place]) and self._is_new(place))
        return False

    def _explore(self) -> int | None:
        """Adds the most appealing post that the reader's interests neither call for nor speak against."""
        ranking, writers = self._ranking, self._candidates.writers
        outside = self._allowed & ~self._eligible & ~ranking.unwanted & ~np.isin(writers, writers[self._picked])
        places = np.flatnonzero(outside)
        for place in places[np.lexsort((-ranking.appeal[places], ranking.evidence[places]))].tolist():
            if self._consider(place):
                if len(self._picked) > self._size:
                    del self._picked[-2]
                    self._more = True
                return int(place)
            del self._passed_over[place]
        return None

    def _card(self, place: int) -> Pick:
        candidate, terms = self._candidates[place], self._ranking.terms(place)
        score, stories = float(self._ranking.scores[place]), story_keys(candidate.item.post)
        exploring = place == self._explored
        return Pick(*candidate, score, top_reasons(terms), tuple(terms), stories, exploring, not exploring)
