"""The candidates of all subscribers, prepared once, and the part of them that one subscriber sees."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from engine.annotations import AnnotatedPost
from engine.interests.community import Community
from engine.interests.contents import Contents
from engine.interests.sparse import Floats, Ints, Sparse, entry_rows, ints
from engine.interests.terms import addressed_accounts, meanings_of
from engine.interests.wikipedia import wikipedia_of
from engine.knowledge.base import KnowledgeBase
from engine.posts import Account, Post
from engine.ranking.phrases import searchable
from engine.ranking.post_features import PostFeatures

BATCH = 2_000
# What a stored candidate is, worst first.
QUOTED, REPOST, ORIGINAL = range(3)

_decode = msgspec.msgpack.Decoder(AnnotatedPost).decode


class Candidate(NamedTuple):
    id: str
    """The original post's id."""
    item: AnnotatedPost
    """The original if the pool has it, else a repost of it, or what a quote shows of it."""
    sharers: tuple[Account, ...]
    """Who reposted or quoted it, among the accounts that the subscriber sees; earliest first."""


class Pool:
    """Never changes, so threads can share it. Posts are held packed, and unpacked only to be shown."""

    def __init__(
        self, posts: Iterable[AnnotatedPost], community: Community, knowledge: KnowledgeBase, quoted: bool = True
    ) -> None:
        """Reads the posts once, in any order. With `quoted`, the posts that they quote are candidates too."""
        self.community = community
        self.rows: dict[str, int] = {}
        self.accounts: list[Account] = []
        self.account_rows: dict[str, int] = {}
        self._packed: list[bytes] = []
        self._quality: list[int] = []
        appearances = []
        for item in posts:
            post, at = item.post, item.post.created_at.timestamp()
            row = self._keep(item, REPOST if post.repost_of else ORIGINAL)
            appearances.append((self._account(post.author), at, row))
            if quoted and not post.repost_of and (inner := _quoted_post(item)):
                appearances.append((self._account(post.author), at, self._keep(inner, QUOTED)))
        self.ids = np.array(list(self.rows), object)

        # Each time that an account wrote or shared a candidate, by account.
        table = np.array(sorted(appearances)).reshape(-1, 3)
        self.shown_by, self.shown_at, self.shown = (
            table[:, 0].astype(np.int32),
            table[:, 1],
            table[:, 2].astype(np.int32),
        )

        self._writers: list[int] = []
        self._named: list[list[int]] = []
        self.texts: list[str] = []
        """Each candidate's content as phrases are looked for in it."""
        self.languages: list[str] = []
        self.form = PostFeatures()
        self.contents = Contents.of(self._describe(), community, wikipedia_of(knowledge))
        self.writers = ints(self._writers)
        self.named = _rows_of(self._named, len(self.accounts))
        self.community_rows = community.rows(self.account_rows)
        self.form.finish(self.contents, self.writers, self.community_rows[self.writers], community)
        del self._writers, self._named, self._quality

    def __len__(self) -> int:
        return len(self.ids)

    def item(self, row: int) -> AnnotatedPost:
        return _decode(self._packed[row])

    def seen_by(self, accounts: Collection[str] | None = None, since: datetime | None = None) -> "Candidates":
        """What these accounts, or all, wrote or shared at or after `since`."""
        if accounts is None:
            places = np.arange(len(self.shown))
        else:
            rows = ints(sorted({self.account_rows[key] for key in accounts if key in self.account_rows}))
            starts, ends = self.shown_by.searchsorted(rows), self.shown_by.searchsorted(rows, "right")
            places = np.concatenate([ints([]), *map(np.arange, starts, ends)])
        return Candidates(self, places[self.shown_at[places] >= since.timestamp()] if since else places)

    def _account(self, account: Account) -> int:
        row = self.account_rows.setdefault(account.key, len(self.accounts))
        if row == len(self.accounts):
            self.accounts.append(account)
        return row

    def _keep(self, item: AnnotatedPost, quality: int) -> int:
        row = self.rows.setdefault(item.post.original_id, len(self._packed))
        if row == len(self._packed):
            self._packed.append(b"")
            self._quality.append(-1)
        if quality > self._quality[row]:
            self._packed[row], self._quality[row] = msgspec.msgpack.encode(item), quality
        return row

    def _describe(self) -> Iterator[list[AnnotatedPost]]:
        items = map(_decode, self._packed)
        yield []
        while batch := list(islice(items, BATCH)):
            for item in batch:
                post = item.post
                self._writers.append(self._account(post.writer))
                for account in (*post.mentioned, *(ref.author for ref in (post.quote_of, post.reply_to) if ref)):
                    self._account(account)
                named = {*addressed_accounts(post), *([post.quote_of.author.key] if post.quote_of else [])}
                self._named.append(sorted(self.account_rows[key] for key in named - {post.writer.key}))
                self.texts.append(searchable(f"{post.content} {post.warning}"))
                self.languages.append(item.annotation.lang)
                self.form.add(post)
            yield batch


class Candidates:
    """One subscriber's candidates. Every array has a value per candidate, unless it says otherwise."""

    def __init__(self, pool: Pool, appearances: np.typing.NDArray[np.integer]) -> None:
        self.pool = pool
        appearances = appearances[np.argsort(pool.shown_at[appearances], kind="stable")]
        rows, firsts, places = np.unique(pool.shown[appearances], return_index=True, return_inverse=True)
        self.rows: Ints = rows
        self.ids = pool.ids[rows]
        self.appeared_at = pool.shown_at[appearances[firsts]]
        self.appearances = np.bincount(places, minlength=len(rows))
        self.contents = pool.contents.take(rows)

        named = pool.named[rows]
        shown_by = pool.shown_by[appearances]
        shared = shown_by != pool.writers[rows][places]
        involved = np.concatenate([pool.writers[rows], shown_by[shared], named.indices])
        accounts, local = np.unique(involved, return_inverse=True)
        self.accounts = [pool.accounts[row] for row in accounts.tolist()]
        """The writers, the sharers and the accounts named, which the arrays below refer to by place."""
        self.community_rows = pool.community_rows[accounts]
        self.writers, sharers, self.named = np.split(local, np.cumsum([len(rows), shared.sum()]))
        self.naming = entry_rows(named)
        """The candidate that names each of `named`."""
        _, once = np.unique(places[shared] * len(accounts) + sharers, return_index=True)
        self.sharers, self.shared = sharers[np.sort(once)], places[shared][np.sort(once)]
        """Who shared which candidate, earliest first."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: int) -> Candidate:
        sharers = tuple(self.accounts[sharer] for sharer in self.sharers[self.shared == place])
        return Candidate(self.ids[place], self.pool.item(self.rows[place]), sharers)

    def find(self, post_id: str) -> int | None:
        if (row := self.pool.rows.get(post_id)) is None:
            return None
        place = int(self.rows.searchsorted(row))
        return place if place < len(self.rows) and self.rows[place] == row else None

    @cached_property
    def account_places(self) -> dict[str, int]:
        return {account.key: place for place, account in enumerate(self.accounts)}

    def per_account(self, values: Iterable[tuple[str, float]]) -> Floats:
        """A value for each of `accounts`, zero where none is given."""
        spread, places = np.zeros(len(self.accounts), np.float32), self.account_places
        for key, value in values:
            if key in places:
                spread[places[key]] = value
        return spread

    @cached_property
    def meanings(self) -> Floats:
        return meanings_of(self.contents.vectors)

    @cached_property
    def mean_meaning(self) -> Floats:
        return np.asarray(self.meanings.sum(axis=0) / max(len(self), 1), np.float32)

    @cached_property
    def texts(self) -> list[str]:
        return [self.pool.texts[row] for row in self.rows.tolist()]


def _rows_of(rows: list[list[int]], width: int) -> Sparse:
    columns = ints(column for row in rows for column in row)
    ends = np.cumsum(ints([0, *map(len, rows)]), dtype=np.int32)
    return csr_array((np.ones(len(columns), np.float32), columns, ends), (len(rows), width))


def _quoted_post(item: AnnotatedPost) -> AnnotatedPost | None:
    """The post that this one quotes, with its part of the annotation."""
    post, quote = item.post, item.post.quote_of
    if not quote or not quote.text:
        return None
    start = len(post.text) + 1
    mentions = tuple(
        replace(mention, start=mention.start - start, end=mention.end - start)
        for mention in item.annotation.mentions
        if start <= mention.start and mention.end <= start + len(quote.text)
    )
    inner = Post(
        quote.id, quote.author, quote.created_at or post.created_at, quote.text, url=quote.url, warning=post.warning
    )
    return AnnotatedPost(inner, replace(item.annotation, mentions=mentions))
