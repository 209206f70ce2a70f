"""A subscriber whose loopback servers are slow, huge, lying and ever-changing, and whose uploads are at the limit."""

import gzip
import itertools
import json
import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import cache
from threading import Event

from bot.conversation import limits
from bot.sources.http.client import MAX_BYTES
from tests.faults.posts import sentence
from tests.servers.feeds import FeedServer, item, rss
from tests.servers.mastodon import MastodonServer
from tests.servers.web import Reply

FORGED = "Forged words"
SLOW_SECONDS = 25


class HostileServers(ExitStack):
    def __init__(self, clock):
        super().__init__()
        self.clock, self.calm, self._chance, self._numbers = clock, Event(), random.Random(0), itertools.count()
        self.site, self.mastodon = self.enter_context(FeedServer(clock)), self.enter_context(MastodonServer(clock))
        self.callback(self.calm.set)
        self.hosts = f"{self.site.host},{self.mastodon.host}"
        self.liar = self.mastodon.account("liar", "A trusted friend")
        self.liar.post("Everyone likes NASA", favourites_count=10**400)
        self.mastodon.fault = lambda request: request.path == "/api/v1/statuses" and self._pause(SLOW_SECONDS)

    def slow(self, count):
        return self._feeds("slow", count, lambda _request: Reply(body=self._dribble()))

    def changing(self, count, entries=80, words=60):
        """Every entry is new at every poll."""

        def answer(_request):
            date = format_datetime(self.clock() - timedelta(minutes=1))
            texts = ((str(next(self._numbers)), sentence(self._chance, words)) for _ in range(entries))
            return Reply(
                body=rss(item(guid=key, title=text[:60], description=text, pubDate=date) for key, text in texts)
            )

        return self._feeds("changing", count, answer)

    def huge(self, count):
        """Just within the limit, beyond it, and far beyond it once unpacked."""
        replies = itertools.cycle(_huge_replies())
        return self._feeds("huge", count, lambda _request: next(replies))

    def lie_about(self, status):
        """Boosts another server's post with other words, another name, and an absurd date and count."""
        writer = {**status["account"], "id": "7", "display_name": FORGED}
        writer["acct"] += "@" + status["uri"].split("/")[2]
        forged = {**status, "account": writer, "content": f"<p>{FORGED} on NASA</p>", "reblogs_count": -(10**30)}
        self.liar.post(reblog=forged)
        self.liar.post(reblog={**forged, "created_at": "9999-12-31T23:59:59Z"})

    def _feeds(self, kind, count, answer):
        paths = [f"/{kind}/{number}" for number in range(count)]
        self.site.pages |= dict.fromkeys(paths, answer)
        return [self.site.url + path for path in paths]

    def _dribble(self):
        body = rss([item(title="A story that took its time", guid="1")]).encode()
        for start in range(0, len(body), step := len(body) // SLOW_SECONDS + 1):
            yield body[start : start + step]
            self._pause(1)

    def _pause(self, seconds):
        self.calm.wait(seconds)


@cache
def _huge_replies():
    full = rss(item(guid=str(number), title="Long", description="word " * 3_000) for number in range(500)).encode()
    bomb = gzip.compress(b" " * 4 * MAX_BYTES, 1)
    return Reply(body=full), Reply(body=full * 2), Reply(body=bomb, headers={"Content-Encoding": "gzip"})


def export_of(now, feeds=(), others=(), texts=()):
    """An export is the quick way to follow hundreds of feeds. `others` are Mastodon addresses."""
    settings = {"language": "en", "zone": "UTC", "time": f"{now:%H:%M}:00", "weekdays": list(range(7))}
    chosen = [{"key": f"feed:{url}", "handle": "", "name": url.split("/", 3)[3]} for url in feeds]
    chosen += [{"key": f"mastodon:{address}", "handle": address} for address in others]
    stamp = {"author": {"key": "archive:1", "handle": ""}, "created_at": now.isoformat()}
    document = {
        "format": "quartile-export",
        "version": 1,
        "exported_at": now.isoformat(),
        "settings": settings | {"page_size": 4, "post_languages": []},
        "accounts": {"chosen": chosen},
        "uploaded_posts": [{"id": f"x:{number}", "text": text, **stamp} for number, text in enumerate(texts)],
    }
    return json.dumps(document).encode()


@cache
def uploads():
    """A post as long as a file can be, far too many posts, and as many as are allowed."""
    chance, now = random.Random(0), datetime.now(UTC)
    most = [sentence(chance, 25) for _ in range(limits.UPLOADED_POSTS - 1)]
    longest = ["NASA " * (limits.UPLOAD_MEGABYTES * 2**20 // 5 - 200)]
    return [export_of(now, texts=texts) for texts in (longest, ["a"] * 140_000, most)]


class Hostile:
    def __init__(self, chat, servers, seed=0):
        self.chat, self._chance, self._uploads = chat, random.Random(seed), itertools.cycle(uploads())
        self.servers, self._commands = servers, ["/now", "/now", "/more", "/interests", "/stats", "/export"]

    def join(self, slow=0, changing=0, huge=0):
        feeds = [*self.servers.slow(slow), *self.servers.changing(changing), *self.servers.huge(huge)]
        if slow:
            self._commands.append(f"/follow {' '.join(feeds[: min(slow, limits.AT_ONCE)])}")
        self.chat.say("/start")
        self.chat.upload("export.json", export_of(self.servers.clock(), feeds, [self.servers.liar.address]))

    def ask(self):
        self.chat.say(self._chance.choice(self._commands))

    def upload(self):
        self.chat.upload("export.json", next(self._uploads))
