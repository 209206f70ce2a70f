"""How Wikimedia names its Wikipedias."""

import re

from engine.knowledge.keys import ENGLISH, LANGUAGE_CODE


def wiki_name(text: str) -> str | None:
    """Gives "trwiki" for "trwiki", "TRwiki" or "tr"; None for what names no Wikipedia."""
    code = text.strip().lower().removesuffix("wiki").replace("_", "-")
    return f"{code.replace('-', '_')}wiki" if code == "simple" or re.fullmatch(LANGUAGE_CODE, code) else None


def wiki_language(wiki: str) -> str:
    return ENGLISH if wiki == "simplewiki" else wiki.removesuffix("wiki").replace("_", "-")
