"""Runs feedparser within limits.

It takes quadratic time on some odd documents, without releasing the interpreter. So a large one from a host that a
subscriber chose is parsed in a child process, which can be stopped. That is why this module imports so little.
"""

import io
import re
from functools import partial
from typing import Any, Literal

import feedparser
from feedparser.encodings import convert_to_utf8

from bot.sources.work_limits import become_heavy, check_time, seconds_left
from engine.processes import start_process

MAX_TAGS = 200_000
"""A podcast of 3,000 episodes has about 100,000."""
MAX_EXPANSION = 8 * 2**20
"""Bytes that the entities a document defines may stand for."""
MAX_SECONDS = 20
HARMLESS_BYTES = 4096

_ENTITY = re.compile(rb"<!ENTITY[^\"]{0,200}\"([^\"]*)")

Outcome = dict[str, Any] | Literal["no feed", "too large", "too damaged"]
"""A feed has the keys `feed` and `entries`, as feedparser gives them."""


def parse(body: bytes, content_type: str, trusted: bool) -> Outcome:
    if trusted or len(body) <= HARMLESS_BYTES:
        return _parse(body, content_type)
    become_heavy()
    check_time()
    try:
        return start_process(partial(_parse, body, content_type), min(MAX_SECONDS, seconds_left())).result()
    except TimeoutError:
        check_time()
        return "too large"


def _parse(body: bytes, content_type: str) -> Outcome:
    try:
        content = convert_to_utf8({"content-type": content_type}, body, {})
        if not re.search(rb"<(?:\w+:)?(?:rss|feed|RDF)[\s>]", content, re.I):
            return "no feed"
        longest_entity = max(map(len, _ENTITY.findall(content)), default=0)
        if content.count(b"<") > MAX_TAGS or longest_entity * content.count(b"&") > MAX_EXPANSION:
            return "too large"
        # Given bytes or a string, feedparser first tries them as a file name.
        parsed = feedparser.parse(
            io.BytesIO(content),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except (ValueError, LookupError, OverflowError, AttributeError, TypeError, AssertionError, RecursionError):
        return "too damaged"
    return {"feed": parsed.feed, "entries": parsed.entries} if parsed.entries or parsed.get("version") else "no feed"
