"""The document that /export writes. Every later release must read every version of it."""

import codecs
from datetime import datetime, time
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bot.conversation import limits
from bot.conversation.parsing.times import all_zones
from engine.annotations import EntityType
from engine.errors import InputError
from engine.posts import Account, Post
from engine.readers import PreferenceKind, Stance

FORMAT, VERSION = "quartile-export", 1
MOST_RATINGS = MOST_POSTS = 50_000

Instant = Annotated[datetime, Meta(tz=True)]
Key = Annotated[str, Meta(min_length=1, max_length=600)]
Offset = Annotated[int, Meta(ge=0, lt=2**31)]


class Settings(Struct):
    language: str
    zone: str
    time: Annotated[time, Meta(tz=False)]
    weekdays: Annotated[tuple[Annotated[int, Meta(ge=0, le=6)], ...], Meta(min_length=1)]
    page_size: Annotated[int, Meta(ge=1, le=limits.PAGE_SIZE)]
    post_languages: Annotated[tuple[Annotated[str, Meta(max_length=8)], ...], Meta(max_length=200)]


class Accounts(Struct):
    own: Annotated[list[Account], Meta(max_length=10 * limits.OWN_ACCOUNTS)] = []
    follows: Annotated[list[Account], Meta(max_length=2 * limits.UPLOADED_FOLLOWS)] = []
    chosen: Annotated[list[Account], Meta(max_length=2 * limits.FOLLOWS)] = []
    dropped: Annotated[list[Account], Meta(max_length=2 * limits.UPLOADED_FOLLOWS)] = []


class StatedPreference(Struct):
    kind: PreferenceKind
    key: Key
    label: Key
    stance: Stance
    set_at: Instant


class Named(Struct):
    key: Key
    name: str
    type: EntityType
    start: Offset
    end: Offset


class Rated(Struct, omit_defaults=True):
    post: Key
    """Its id at its source."""
    rating: Annotated[int, Meta(ge=0, le=3)]
    source: Key
    rated_at: Instant
    author: Account
    entities: Annotated[list[Named], Meta(max_length=1000)]
    url: str = ""
    text: str = ""
    """Left out for a source whose terms allow only ids to be passed on."""


class Weighted(Struct, omit_defaults=True):
    key: str
    name: str
    type: EntityType
    weight: float
    wikipedia: str = ""
    dbpedia: str = ""


class Friend(Struct):
    account: Account
    rank: float


class Document(Struct):
    format: str
    version: int
    exported_at: Instant
    settings: Settings
    accounts: Accounts
    preferences: Annotated[list[StatedPreference], Meta(max_length=limits.PREFERENCES)] = []
    ratings: Annotated[list[Rated], Meta(max_length=MOST_RATINGS)] = []
    interests: list[Weighted] = []
    """For people and other programs. A restore derives them again, as it does the friends."""
    friends: list[Friend] = []
    uploaded_posts: Annotated[list[Post], Meta(max_length=MOST_POSTS)] = []
    uploaded_likes: Annotated[list[Post], Meta(max_length=MOST_POSTS)] = []


class _Header(Struct):
    version: int


def _text(content: bytes) -> bytes:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace").encode()
    return content.removeprefix(codecs.BOM_UTF8)


def is_export(content: bytes) -> bool:
    text = _text(content)
    return text[:1000].lstrip().startswith(b"{") and f'"{FORMAT}"'.encode() in text


def read(content: bytes) -> Document:
    try:
        if (version := msgspec.json.decode(_text(content), type=_Header).version) > VERSION:
            raise InputError(f"It was written by a newer Quartile (export version {version}).")
        document = msgspec.json.decode(_text(content), type=Document)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"It is a damaged export: {str(error)[:200]}.") from error
    if document.settings.zone not in all_zones():
        raise InputError(f"It names an unknown time zone, {document.settings.zone[:60]}.")
    uploaded = (*document.uploaded_posts, *document.uploaded_likes)
    if any(post.created_at.tzinfo is None for post in uploaded):
        raise InputError("It is a damaged export: a post's time has no time zone.")
    return document
