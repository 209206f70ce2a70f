"""Dates as feeds and post files write them. One that could mean two different times is not read."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from threading import Lock
from typing import Any

LANGUAGES = ("en", "tr", "de", "fr", "es", "it", "pt", "nl", "ru")
"""Whose months and weekdays are always read."""
LONGEST = 100

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = r"\d\d:\d\d(?::\d\d)? (?:[+-]\d{4}|GMT|UTC?|Z|[ECMP][SD]T)"
# The standard library reads RFC 822 and X's spelling well, and takes any other zone for UTC.
_STANDARD = re.compile(
    rf"(?:\w+, )?\d\d? {_MONTH} (?:\d\d|[12]\d{{3}}) {_TIME}|\w{{3}} {_MONTH} \d\d {_TIME} [12]\d{{3}}", re.A
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# Each stands for several zones in common use.
_SHARED_ZONE_NAME = re.compile(r"(?<![a-z])(?:IST|AST|ADT|GST|AMT|SST|ECT)\b", re.I)
_DOTLESS = str.maketrans("Iİ", "ıi")
# dateparser fills shared caches as it goes.
_lock = Lock()


def read_date(written: str, language: str = "") -> datetime | None:
    """In UTC, which is also the zone of a date that names none. `language` is read besides `LANGUAGES`."""
    written = " ".join(written.split())
    try:
        if not (moment := _read(written, language) if len(written) <= LONGEST else None):
            return None
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _read(written: str, language: str) -> datetime | None:
    if re.fullmatch(r"1\d{9}", written):
        return datetime.fromtimestamp(int(written), UTC)
    if _STANDARD.fullmatch(written):
        return parsedate_to_datetime(written)
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        if not _YEAR.search(written) or _SHARED_ZONE_NAME.search(written):
            return None
    # Turkish capitals, as in KASIM, have other small letters.
    return _in_words(written, language) or _in_words(written.translate(_DOTLESS), language)


@lru_cache(maxsize=4096)
def _in_words(written: str, language: str) -> datetime | None:
    is_dotted = re.search(r"\b\d\d?\.\d\d?\.\d{4}", written)
    orders = ("YMD",) if re.match(r"\D*\d{4}", written) else ("DMY",) if is_dotted else ("DMY", "MDY")
    with _lock:
        readings = {_parser(order, language).get_date_data(written).date_obj for order in orders} - {None}
    return readings.pop() if len(readings) == 1 else None


@lru_cache(maxsize=64)
def _parser(order: str, language: str) -> Any:
    from dateparser.data.languages_info import language_order
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order, "TIMEZONE": "UTC"}
    languages = list(dict.fromkeys([*LANGUAGES, *[language] * (language in language_order)]))
    return DateDataParser(languages, use_given_order=True, try_previous_locales=False, settings=settings)
