"""When a feed's entry was published."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil.parser import parse, parserinfo

_TURKISH = "Ocak Şubat Mart Nisan Mayıs Haziran Temmuz Ağustos Eylül Ekim Kasım Aralık"
_MONTHS: Any = [(*names, word, word[:3]) for names, word in zip(parserinfo.MONTHS, _TURKISH.split(), strict=True)]


class _Words(parserinfo):
    MONTHS = _MONTHS


_WORDS = _Words()
# feedparser takes 2026/02/11 for the first of January, and overlooks PM.
_MISREAD = re.compile(r"^\d{4}[/.]|\d ?[ap]m\b", re.I)


def entry_time(entry: Any, now: datetime) -> datetime:
    """No later than `now`, which also stands in for a date that is missing or cannot be read. No zone means UTC."""
    fields = dict(entry)
    written = (fields.get("published") or fields.get("updated") or "").strip()
    standard = fields.get("published_parsed") or fields.get("updated_parsed")
    try:
        if re.fullmatch(r"1\d{9}", written):
            return min(datetime.fromtimestamp(int(written), UTC), now)
        if standard and not _MISREAD.search(written):
            year, month, day, hour, minute, second = standard[:6]
            return min(datetime(year, month, day, hour, minute, min(second, 59), tzinfo=UTC), now)
        return min(_in_words(written), now)
    except (ValueError, OverflowError):
        return now


def _in_words(date: str) -> datetime:
    """As sites write dates in their own locale, which feedparser does not read."""
    if len(date) > 100 or not re.search(r"\b(?:19|20)\d\d\b", date):
        raise ValueError("It has no year.")
    # dateutil reads "GMT+3" as three hours west.
    date = re.sub(r"(?:GMT|UTC)(?=[+-])", "", date)
    day_first = "." in date and not date[:4].isdecimal()
    return parse(date, _WORDS, fuzzy=True, dayfirst=day_first, tzinfos=lambda _name, offset: offset or 0)
