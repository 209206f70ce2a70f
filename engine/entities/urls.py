"""Where to read about an entity."""

import re
from urllib.parse import quote

from engine.annotations import NIL_PREFIX

# English titles start with a capital, so a lower-case prefix can only be a language.
_FOREIGN = re.compile(r"([a-z][a-z-]+):(.+)")


def wikipedia_url(key: str) -> str:
    """The entity's article, or "" for a NIL cluster."""
    if key.startswith(NIL_PREFIX):
        return ""
    foreign = _FOREIGN.fullmatch(key)
    lang, title = foreign.groups() if foreign else ("en", key)
    return f"https://{lang}.wikipedia.org/wiki/{_path(title)}"


def dbpedia_url(key: str) -> str:
    """The entity's DBpedia resource, or "" if it has no English article."""
    if key.startswith(NIL_PREFIX) or _FOREIGN.fullmatch(key):
        return ""
    return f"http://dbpedia.org/resource/{_path(key, keep_letters=True)}"


def _path(title: str, keep_letters: bool = False) -> str:
    # DBpedia names its resources by IRI: letters beyond ASCII are not escaped.
    return "".join(
        letter if keep_letters and not letter.isascii() else quote(letter, safe="!$&'()*+,/:;=@")
        for letter in title.replace(" ", "_")
    )
