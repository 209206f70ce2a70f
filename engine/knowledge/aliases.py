"""Other names that follow from an article's title by general rules."""

import re

from engine.knowledge.keys import bare_title
from engine.knowledge.values import Kind

SHARES = {
    Kind.TITLE: 1.0,
    Kind.REDIRECT: 0.5,
    Kind.SHORT_TITLE: 0.4,
    Kind.SUBTITLE: 0.3,
    Kind.SURNAME: 0.1,
    Kind.DISAMBIGUATION: 0.05,
    Kind.INITIALS: 0.02,
}
"""A guess at the share of an article's links that use each kind of name. It orders candidates with equal counts."""

_SUBTITLE = re.compile(r": | – ")
_LEGAL_FORM = re.compile(
    r",? (?:Inc|Corp|Corporation|Company|Co|Ltd|LLC|plc|AG|S\.?A|A\.?Ş|Group|A?\.?F\.?C|C\.?F|[SJ]\.?K|S\.?C)\.?$"
    r"|^(?:A?\.?F\.?C|A\.?[CS]|S\.?[LS])\.? "
)
_GENERATION = re.compile(r",? (?:Jr|Sr)\.?$")
_NOT_A_SURNAME = re.compile(r" (?:of|the|and) |[,\d]| [IVX]+$")
_MINOR_WORDS = frozenset({"of", "the", "and", "for", "on", "in", "at", "ve", "&"})
_NOT_A_NAME = ("List of ", "Lists of ")


def derived_aliases(title: str, entity_type: str | None) -> dict[str, Kind]:
    """Names for the article besides its title."""
    if " " not in title or title.startswith(_NOT_A_NAME):
        return {}
    name = bare_title(title)
    found = _of_person(name) if entity_type in ("Person", "Character") else _of_other(name, entity_type)
    if name != title:
        found[name] = Kind.SHORT_TITLE
    return found


def _of_person(full_name: str) -> dict[str, Kind]:
    name = _GENERATION.sub("", full_name)
    words = name.split()
    if len(words) < 2 or _NOT_A_SURNAME.search(name):
        return {}
    found = {words[-1]: Kind.SURNAME}
    if name != full_name:
        found[name] = Kind.SHORT_TITLE
    if len(words) == 3 and words[1].endswith(".") and not words[0].endswith("."):
        found[f"{words[0]} {words[2]}"] = Kind.SHORT_TITLE
    elif len(words) == 3:
        found[f"{words[1]} {words[2]}"] = Kind.SURNAME
    return found


def _of_other(name: str, entity_type: str | None) -> dict[str, Kind]:
    found: dict[str, Kind] = {}
    words = name.split()
    if len(words) < 2:
        return found
    subtitle = _SUBTITLE.split(name)[-1]
    if subtitle != name and " " in subtitle and subtitle[0].isupper():
        found[subtitle] = Kind.SUBTITLE
    if ", " in name and entity_type in ("Location", None):
        found[name.partition(", ")[0]] = Kind.SHORT_TITLE if entity_type else Kind.SURNAME
    if words[0] == "The" and (len(words) > 2 or entity_type == "Organization"):
        found[name[4:]] = Kind.SHORT_TITLE
    if entity_type == "Organization":
        if (short := _LEGAL_FORM.sub("", name)) != name:
            found[short] = Kind.SHORT_TITLE
        elif len(words) <= 3 and words[-1].endswith("s") and all(word[0].isupper() for word in words[:-1]):
            # Teams go by their last word: Lakers.
            found[words[-1]] = Kind.SURNAME
    if entity_type in ("Organization", "Event", "Location"):
        major = [word for word in words if word.lower() not in _MINOR_WORDS]
        if 3 <= len(major) <= 5 and all(word.istitle() for word in major):
            found["".join(word[0] for word in major)] = Kind.INITIALS
    return found
