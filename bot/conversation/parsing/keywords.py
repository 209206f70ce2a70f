"""The words that people may type. Those of every language are understood, whichever a subscriber reads."""

import tomllib
from collections import defaultdict
from functools import cache
from importlib.resources import files

from bot.conversation.i18n import LANGUAGES


@cache
def _sections(language: str) -> dict[str, dict[str, str]]:
    return tomllib.loads(
        files("bot.conversation").joinpath("locales", "keywords", f"{language}.toml").read_text("utf-8")
    )


@cache
def section(name: str, language: str = "") -> dict[str, list[str]]:
    """The words for each of its entries, in one language or in all."""
    merged = defaultdict[str, list[str]](list)
    for one in [language] if language else LANGUAGES:
        for entry, listed in _sections(one).get(name, {}).items():
            merged[entry] += filter(None, " ".join(listed.split()).split(", "))
    return dict(merged)


def meanings(name: str) -> dict[str, str]:
    """The entry that each word of a section stands for."""
    return {word: entry for entry, listed in section(name).items() for word in listed}


def words(key: str, language: str = "") -> list[str]:
    """Of `section.entry`."""
    name, _, entry = key.partition(".")
    return section(name, language)[entry]


def pattern(key: str, language: str = "") -> str:
    """A regular expression for any of them."""
    return f"(?:{'|'.join(words(key, language)) or '(?!)'})"
