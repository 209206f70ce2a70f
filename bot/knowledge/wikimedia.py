"""Which files of Wikimedia's dump server make up a wiki's current dump."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import quote

import httpx
from rich.filesize import decimal

from bot.settings import Settings
from engine.errors import InputError

SETTLING = timedelta(days=7)
"""A month's dumps start on the 1st and take days. Waiting makes all wikis and machines move on together."""
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{40}|[0-9a-f]{64}) [ *](?:\./)?([a-z_]+-(\d{4}-?\d\d-?\d\d)-[\w.-]+)\s*$", re.M)


class Remote(NamedTuple):
    url: str
    checksum: str
    size: int = 0

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


class Dump(NamedTuple):
    wiki: str
    date: str
    """YYYYMMDD."""
    files: list[Remote]


def describe(dumps: Sequence[Dump]) -> str:
    """Such as "simplewiki of 2026-03-01 (350.0 MB)"."""
    return ", ".join(
        f"{wiki} of {day[:4]}-{day[4:6]}-{day[6:]} ({decimal(sum(file.size for file in files))})"
        for wiki, day, files in dumps
    )


def dump_month(today: date) -> date:
    return (today - SETTLING).replace(day=1)


@contextmanager
def connect(settings: Settings) -> Iterator[httpx.Client]:
    """A client whose failures become one sentence."""
    contact = quote(settings.quartile_contact, safe=" @:/+;,?=&%")
    agent = f"Quartile/{version('quartile')} (knowledge base builder{f'; {contact}' if contact else ''})"
    # Sizes, ranges and checksums all refer to the file as stored.
    headers = {"User-Agent": agent, "Accept-Encoding": "identity"}
    try:
        with httpx.Client(
            base_url=settings.quartile_dumps_url, headers=headers, timeout=60, follow_redirects=True
        ) as client:
            yield client
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        hint = ": set QUARTILE_CONTACT to your e-mail address" if status in (403, 429) and not contact else ""
        raise InputError(f"The dump server answered {status} for {error.request.url.path}{hint}.") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"The dump server cannot be reached ({str(error) or type(error).__name__}).") from error


def find_dump(client: httpx.Client, wiki: str, today: date) -> Dump:
    """The newest complete monthly dump, with the size of each file."""
    month = dump_month(today)
    # English keys need no translating.
    tables = ["page_props.sql.gz"] + ["langlinks.sql.gz"] * (wiki != "enwiki")
    for folder in (f"{month:%Y%m%d}", f"{month - timedelta(days=1):%Y%m}01", "latest"):
        listed = _listing(client, f"/{wiki}/{folder}/{wiki}-{folder}-sha1sums.txt")
        day = max((day for _, _, day in listed), default="")
        offered = {name.split("-", 2)[2]: Remote(f"/{wiki}/{day}/{name}", checksum) for checksum, name, _ in listed}
        if not offered.keys() >= set(tables):
            continue
        single = offered.get("pages-articles.xml.bz2") or offered.get("pages-articles-multistream.xml.bz2")
        if pages := [single] if single else _content_export(client, wiki, day):
            return Dump(wiki, day, [_sized(client, file) for file in (*pages, *(offered[name] for name in tables))])
    raise InputError(f"The dump server has no complete dump of {wiki}.")


def _content_export(client: httpx.Client, wiki: str, day: str) -> list[Remote]:
    """The successor of pages-articles: the same XML in parts, but larger, as it has every namespace."""
    folder = f"/other/mediawiki_content_current/{wiki}/{day[:4]}-{day[4:6]}-01/xml/bzip2"
    listed = _listing(client, f"{folder}/SHA256SUMS")
    return [Remote(f"{folder}/{name}", checksum) for checksum, name, _ in listed if name.endswith(".xml.bz2")]


def _listing(client: httpx.Client, url: str) -> list[tuple[str, str, str]]:
    response = client.get(url)
    return [] if response.status_code == 404 else _CHECKSUM_LINE.findall(response.raise_for_status().text)


def _sized(client: httpx.Client, file: Remote) -> Remote:
    size = client.head(file.url).raise_for_status().headers.get("Content-Length", "")
    if not size.isdigit():
        raise InputError(f"The dump server does not say how large {file.name} is.")
    return file._replace(size=int(size))
