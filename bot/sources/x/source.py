"""X as a source of posts.

Every object in an answer is billed, so timelines are asked for without expansions. The originals of reposts and
quotes are then looked up separately, and only those that are neither stored already nor too old to be shown.
"""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from bot.alerts import Finding
from bot.app import App
from bot.sources.orders import Fetch
from bot.sources.source import FetchedPage, SourceError
from bot.sources.x import checks, parsing
from bot.sources.x.api import Api, Refused
from bot.sources.x.budget import SMALLEST_PAGE, Payer
from bot.sources.x.cursor import Gap, Timeline
from bot.sources.x.read_plan import ReadPlan
from bot.sources.x.wire import Answer, Complaint, Tweet, User
from bot.windows import CANDIDATE_AGE
from engine.posts import Account, Post, local_id, source_of
from storage.content import accounts, posts
from storage.content.spend import Day
from storage.database.schema import chunks

LARGEST_PAGE = 100
_HANDLE = re.compile(r"[A-Za-z0-9_]{1,15}")
_COMMON_FIELDS = "created_at,lang,entities,attachments,public_metrics,possibly_sensitive"

Tweets = Answer[list[Tweet]]


@dataclass
class _Vocabulary:
    """The guides' while X heeds it. In the specification's, authors and references come only as expansions."""

    of_specification: bool = False

    def parameters(self, author: bool, references: bool) -> dict[str, str]:
        expansions = ["attachments.media_keys", *["author_id"] * author]
        if self.of_specification:
            fields = {"post.fields": f"{_COMMON_FIELDS},note_post"}
            expansions += ["referenced_posts"] * references
        else:
            fields = {"tweet.fields": f"{_COMMON_FIELDS},note_tweet,author_id,in_reply_to_user_id,referenced_tweets"}
        return {**fields, "expansions": ",".join(expansions), "media.fields": "url,preview_image_url,alt_text"}

    @property
    def billed_per_post(self) -> int:
        """An expanded post can bring both the post that it quotes and the one that it answers."""
        return 3 if self.of_specification else 1

    def learn_from(self, error: Refused, asked: dict[str, str]) -> bool:
        """Whether the request is worth making again, in the other vocabulary."""
        rejected = error.status == 400 and "tweet.fields" in asked and "tweet.fields" in error.body
        self.of_specification |= rejected
        return rejected


class XSource:
    def __init__(self, app: App, api: Api) -> None:
        self._app, self._api = app, api
        self._vocabulary = _Vocabulary()
        self._payer = Payer()
        self.budget, self._prices = api.budget, api.budget.prices
        self.daily_budget = api.budget.total

    def paid_by(self, subscriber_id: int | None) -> "XSource":
        view = copy(self)
        view._payer = Payer("reading", subscriber_id)
        return view

    def round_for(self, subscriber_id: int, fetch: Fetch) -> ReadPlan:
        return ReadPlan(self._app, self.paid_by(subscriber_id), subscriber_id, fetch)

    def check_keys(self) -> Iterator[Finding]:
        return checks.keys(self._app.settings, self._api)

    def check_budget(self, days: Sequence[Day], looked_back: int) -> Finding:
        return checks.spending(self.budget, days, self._app.now().date(), looked_back)

    @property
    def dearest_post(self) -> int:
        """What is set aside for each post of a page."""
        return self._prices["post"] * self._vocabulary.billed_per_post

    def resolve(self, address: str) -> Account:
        handle = address.removeprefix("@")
        if not _HANDLE.fullmatch(handle):
            raise SourceError("not_found", "An X handle has at most 15 letters, digits and underscores.")
        route = f"/2/users/by/username/{handle}"
        answer = self._api.get(self._payer, route, {"user.fields": "protected"}, Answer[User], self._prices["user"])
        if answer.data is None:
            raise _error(answer.errors)
        if answer.data.protected:
            raise SourceError("protected", f"@{answer.data.username} is protected, so its posts cannot be read.")
        return parsing.account_of(answer.data)

    def follows(self, account: Account, limit: int) -> list[Account]:
        size = min(limit, 1000)
        route = f"/2/users/{local_id(account.key)}/following"
        asked = {"max_results": size, "user.fields": "protected"}
        answer = self._api.get(self._payer, route, asked, Answer[list[User]], size * self._prices["user"])
        return [parsing.account_of(user) for user in answer.data or () if not user.protected]

    def gone(self, post_ids: Sequence[str]) -> set[str]:
        gone: set[str] = set()
        for ids in chunks(map(local_id, post_ids), LARGEST_PAGE):
            objects = [f"post:{one}" for one in ids]
            answer = self._api.get(self._payer, "/2/tweets", {"ids": ",".join(ids)}, Tweets, objects=objects)
            missing = {one.resource_id or str(one.value) for one in answer.errors if one.problem != "unavailable"}
            if missing.union(tweet.id for tweet in answer.data or ()) < set(ids):
                raise _error([one for one in answer.errors if one.problem == "unavailable"])
            gone |= missing.intersection(ids) | {tweet.id for tweet in answer.data or () if not tweet.is_current}
        return set(map(parsing.key, gone))

    def fetch(self, account: Account, cursor: str, since: datetime, limit: int) -> Iterator[FetchedPage]:
        if not parsing.has_id(account.key):
            raise SourceError("not_found", f"The id of {account.label} is not known.")
        timeline, left = Timeline.read(cursor), max(limit, SMALLEST_PAGE)
        for start in (timeline.top, *timeline.gaps_since(since)):
            gap: Gap | None = start
            token, bounds = "", start.bounds(since)
            while gap and left >= SMALLEST_PAGE:
                now = self._app.now()
                answer = self._page(account, {**bounds, "pagination_token": token}, left, timeline.needs_name(now))
                tweets, token = answer.data or [], answer.next_token
                named = next((one for one in answer.extras.users if parsing.key(one.id) == account.key), None)
                if named:
                    account, timeline = parsing.account_of(named), replace(timeline, named_at=now)
                found = self._posts(answer, account)
                timeline, gap = timeline.after(gap, tweets, bool(token), since, now)
                replaced = [parsing.key(old) for tweet in tweets for old in tweet.versions[:-1]]
                yield FetchedPage(found, str(timeline), account if named else None, replaced)
                # An empty page counts too, so that endless tokens cannot keep the loop going.
                left -= len(tweets) or bool(token)
                if not token:
                    break

    def _page(self, account: Account, bounds: dict[str, object], wanted: int, naming: bool) -> Tweets:
        """As many of the wanted posts as can be paid for."""
        asked, each = self._vocabulary.parameters(naming, references=True), self.dearest_post
        for_name = self._prices["user"] * naming
        size = min(wanted, LARGEST_PAGE, (self.budget.room(self._payer) - for_name) // each)
        if size < SMALLEST_PAGE:
            raise self.budget.refusal(self._payer)
        route = f"/2/users/{local_id(account.key)}/tweets"
        try:
            answer = self._api.get(
                self._payer, route, {**asked, **bounds, "max_results": size}, Tweets, size * each + for_name
            )
        except Refused as error:
            if self._vocabulary.learn_from(error, asked):
                return self._page(account, bounds, wanted, naming)
            raise
        if answer.data is None and (answer.errors or answer.meta is None):
            raise _error(answer.errors)
        if answer.data and not any(tweet.created_at for tweet in answer.data):
            # X ignored the fields asked for. Asking again today costs nothing more for these posts.
            if "tweet.fields" not in asked:
                raise SourceError("unavailable", "X sent posts without their dates.")
            self._vocabulary.of_specification = True
            return self._page(account, bounds, wanted, naming)
        return answer

    def _posts(self, answer: Tweets, author: Account) -> list[Post]:
        tweets, context = answer.data or [], parsing.Context()
        context.know([author])
        context.add(answer)
        self._recall(tweets, context)
        # Older posts are in no digest, so a cut-off repost is enough to tell whom and what it concerns.
        recent = {one.id for one in tweets if one.created_at and self._app.now() - one.created_at <= CANDIDATE_AGE}

        def lacking(tweet: Tweet) -> str:
            referred = tweet.reposted or tweet.refers("quoted")
            return "" if referred in context.tweets or tweet.reposted in context.stored else referred

        def unattributed(tweet: Tweet) -> bool:
            return not parsing.has_id(context.who("", parsing.referred_handle(tweet)).key)

        self._look_up([lacking(one) for one in tweets if one.id in recent or unattributed(one)], context)
        originals = [
            context.tweets[one.reposted] for one in tweets if one.id in recent and one.reposted in context.tweets
        ]
        self._recall(originals, context)
        self._look_up([lacking(one) for one in originals], context)
        # A repost that could be shown is whole or not at all.
        whole = (one for one in tweets if not (one.reposted and one.id in recent and lacking(one)))
        return [post for one in whole if (post := parsing.post_of(one, author, context))]

    def _recall(self, tweets: Sequence[Tweet], context: parsing.Context) -> None:
        """Add what the database knows of the posts and people that these posts refer to."""
        referring = {one.reposted or one.refers("quoted"): parsing.referred_handle(one) for one in tweets}
        referring.pop("", None)
        if not referring:
            return
        handles = {one.lower() for one in referring.values() if one} - context.by_handle.keys()
        with self._app.db.connect() as connection:
            stored = posts.by_ids(connection, (parsing.key(one.reposted) for one in tweets if one.reposted))
            named = accounts.by_handles(connection, handles)
        # A repost shows that its original is still there. A quote does not, so quoted text is always read afresh.
        context.stored |= {local_id(one): post for one, post in stored.items() if post.text and not post.quote_of}
        context.know(one for one in named if source_of(one.key) == "x" and parsing.has_id(one.key))

    def _look_up(self, wanted: Sequence[str], context: parsing.Context) -> None:
        """The newest of the posts, as far as the money goes."""
        if not (ids := list(dict.fromkeys(filter(None, wanted)))):
            return
        with_authors = self._vocabulary.of_specification
        for_author = self._prices["user"] * with_authors
        ids = ids[: self.budget.room(self._payer) // (self._prices["post"] + for_author)]
        asked = {**self._vocabulary.parameters(with_authors, references=False), "ids": ",".join(ids)}
        try:
            if ids:
                objects = [f"post:{one}" for one in ids]
                context.add(self._api.get(self._payer, "/2/tweets", asked, Tweets, len(ids) * for_author, objects))
        except SourceError as error:
            # The page itself is paid for, and must not be lost because another thread took the last cent.
            if error.problem != "budget":
                raise


def _error(complaints: Sequence[Complaint]) -> SourceError:
    first = complaints[0] if complaints else Complaint(detail="X sent an answer with nothing in it.")
    return SourceError(first.problem, first.detail or first.title)
