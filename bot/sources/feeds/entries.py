"""A downloaded RSS or Atom document as posts."""

import hashlib
import html
import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bot.sources.feeds import parser
from bot.sources.http.client import Answer
from bot.sources.markup import parse_html, text_of
from bot.sources.source import SourceError
from engine.posts import Account, Link, Media, Post
from engine.provenance import entry_id
from engine.text.links import web_link

MAX_ENTRIES = 500
TITLE_LENGTH = 300
SUMMARY_LENGTH = 500
"""A card shows the opening and links to the rest."""

_MAX_HTML = 50_000
_END = datetime.max.replace(tzinfo=UTC)
_REFERENCE = re.compile(r"&#?\w{1,9};")
# What WordPress, Reddit, Hacker News and others add to every summary.
_FOOTER = re.compile(
    r"(?:The post .{1,400} (?:appeared first|first appeared) on .{1,100}|(?<=\n).+ yazısı ilk önce .+ ortaya çıktı\."
    r"|submitted by\s+/u/\S+\s+\[link\]\s+\[comments\]|Continue reading\.\.\.|Read more of this story at Slashdot\."
    r"|(?:Article URL: \S+\s+)?Comments URL: (?P<discussion>\S+)\s+Points: \d+\s+# Comments: \d+)$"
)


@dataclass(frozen=True)
class Feed:
    title: str
    site: str
    lang: str
    base: str
    entries: dict[str, Any]
    """By `fingerprint` of what identifies each, newest first."""


def fingerprint(text: str | bytes) -> str:
    content = text.encode(errors="replace") if isinstance(text, str) else text
    return hashlib.sha256(content).hexdigest()[:12]


def parse_feed(answer: Answer, trusted: bool) -> Feed | None:
    """None if the document is no feed. One that is not quite XML is read as far as it goes."""
    parsed = parser.parse(answer.body, answer.headers.get("Content-Type", ""), trusted)
    if parsed == "no feed":
        return None
    if isinstance(parsed, str):
        raise SourceError("refused", f"The feed at {answer.url.host} is {parsed} to read.")
    base = str(answer.url.copy_with(userinfo=b""))
    newest_first = sorted(parsed["entries"], key=lambda entry: entry_time(entry, _END), reverse=True)[:MAX_ENTRIES]
    return Feed(
        title=_shortened(_line(parsed["feed"].get("title_detail")), TITLE_LENGTH),
        site=web_link(parsed["feed"].get("link"), base),
        lang=parsed["lang"],
        base=base,
        entries=_identified(newest_first),
    )


def entry_time(entry: Any, now: datetime) -> datetime:
    """No later than `now`, which also stands in for a date that is missing or cannot be read."""
    return min(entry["time"] or now, now)


def entry_post(feed: Feed, key: str, author: Account, now: datetime) -> Post | None:
    """An entry with no date, or one in the future, is dated when first seen. None if it has no words."""
    entry = feed.entries[key]
    title = _shortened(_line(entry.get("title_detail")), TITLE_LENGTH)
    summary = _text(entry.get("summary_detail")) or _text(next(iter(entry.get("content", ())), None))
    footer = _FOOTER.search(summary[: 3 * SUMMARY_LENGTH])
    summary = _shortened(summary[: footer.start()].rstrip() if footer else summary, SUMMARY_LENGTH)
    text = summary if summary.startswith(title.removesuffix("…")) else f"{title}\n\n{summary}".strip()
    if not text:
        return None
    # feedparser takes an id for the link when there is none, and "1234" is no relative URL.
    guessed = entry.get("link") == entry.get("id")
    url = web_link(entry.get("feedburner_origlink") or entry.get("link"), "" if guessed else feed.base)
    discussion = web_link(footer["discussion"] if footer else "")
    return Post(
        id=entry_id(author.key, key),
        author=author,
        created_at=entry_time(entry, now),
        text=text,
        lang=feed.lang if len(feed.lang) == 2 else "",
        url=url,
        links=(Link(url, title), *[Link(discussion)] * (discussion not in ("", url))) if url else (),
        media=_picture(entry, feed.base),
    )


def _identified(entries: list[Any]) -> dict[str, Any]:
    """By id, else link, else words. Where a feed gives several stories one id or link, their titles tell them apart."""
    stories: dict[tuple[str, str], Any] = {}
    for entry in entries:
        stories.setdefault((_name(entry), entry.get("title") or entry.get("summary", "")), entry)
    uses = Counter(name for name, _ in stories)
    return {
        fingerprint(name if name and uses[name] == 1 else f"{name} {words}"): entry
        for (name, words), entry in stories.items()
    }


def _name(entry: Any) -> str:
    name, link = str(entry.get("id") or ""), str(entry.get("link") or "")
    # The BBC's ids end in #0, #1 and so on, and that number changes while the story stays.
    page, _, place = name.rpartition("#")
    counted = page and place.isdecimal() and "#" not in link and link.partition("?")[0] == page
    return page if counted else name or link


def _text(detail: Any) -> str:
    value = str(detail.get("value", ""))[:_MAX_HTML] if detail else ""
    text = value.strip() if not value or detail.get("type") == "text/plain" else text_of(parse_html(value))
    # Many feeds escape twice, or call HTML plain text.
    return _REFERENCE.sub(lambda found: html.unescape(found[0]), text)


def _line(detail: Any) -> str:
    return " ".join(_text(detail).split())


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rsplit(maxsplit=1)[0] + "…"


def _picture(entry: Any, base: str) -> tuple[Media, ...]:
    attached = [*entry.get("media_content", ()), *entry.get("enclosures", ())]
    pictures = [one for one in attached if "image" in f"{one.get('type')} {one.get('medium')}"]
    urls = (web_link(one.get("url") or one.get("href"), base) for one in [*pictures, *entry.get("media_thumbnail", ())])
    return tuple(Media(url) for url in urls if url)[:1]
