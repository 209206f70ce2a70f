"""Other names that follow from an article's title by general rules."""

import re

# The share of an article's links that would use each kind of name. Real link counts outweigh these guesses.
BARE_TITLE = 0.5
SUBTITLE = 0.3
SHORT_FORM = 0.3
SURNAME = 0.1
NICKNAME = 0.1
INITIALS = 0.02

_QUALIFIER = re.compile(r" \([^()]*\)$")
_SUBTITLE = re.compile(r": | – ")
_LEGAL_FORM = re.compile(
    r",? (?:Inc|Corp|Corporation|Company|Co|Ltd|LLC|plc|AG|S\.?A|A\.?Ş|Group|A?\.?F\.?C|C\.?F|[SJ]\.?K|S\.?C)\.?$"
    r"|^(?:A?\.?F\.?C|A\.?[CS]|S\.?[LS])\.? "
)
_GENERATION = re.compile(r",? (?:Jr|Sr)\.?$")
_NOT_A_SURNAME = re.compile(r" (?:of|the|and) |[,\d]| [IVX]+$")
_MINOR_WORDS = frozenset({"of", "the", "and", "for", "on", "in", "at", "ve", "&"})
_NOT_A_NAME = ("List of ", "Lists of ")


def bare_title(title: str) -> str:
    """The title without its qualifier in brackets."""
    return _QUALIFIER.sub("", title) if title.endswith(")") else title


def derived_aliases(title: str, kind: str | None) -> list[tuple[str, float]]:
    """Names for the article besides its title, each with a share of its popularity. `kind` is an entity type."""
    if title.startswith(_NOT_A_NAME):
        return []
    name = bare_title(title)
    found = {name: BARE_TITLE}
    words = name.split()
    if len(words) > 1:
        if kind in ("Person", "Character"):
            found |= _of_person(name)
        else:
            found |= _of_other(name, words, kind)
    return [(alias, share) for alias, share in found.items() if alias != title and len(alias) > 1]


def _of_person(name: str) -> dict[str, float]:
    name = _GENERATION.sub("", name)
    words = name.split()
    if len(words) < 2 or _NOT_A_SURNAME.search(name):
        return {}
    found = {words[-1]: SURNAME}
    if len(words) == 3 and words[1].endswith(".") and not words[0].endswith("."):
        found[f"{words[0]} {words[2]}"] = SHORT_FORM
    elif len(words) == 3:
        found[f"{words[1]} {words[2]}"] = SURNAME
    return found


def _of_other(name: str, words: list[str], kind: str | None) -> dict[str, float]:
    found = {}
    subtitle = _SUBTITLE.split(name)[-1]
    if subtitle != name and " " in subtitle and subtitle[0].isupper():
        found[subtitle] = SUBTITLE
    if ", " in name and kind in ("Location", None, ""):
        found[name.partition(", ")[0]] = BARE_TITLE if kind else SURNAME
    if words[0] == "The" and (len(words) > 2 or kind == "Organization"):
        found[name[4:]] = SHORT_FORM
    if kind == "Organization":
        if (short := _LEGAL_FORM.sub("", name)) != name:
            found[short] = BARE_TITLE
        elif len(words) <= 3 and words[-1].endswith("s") and all(word[0].isupper() for word in words[:-1]):
            # Teams go by their last word: Lakers.
            found[words[-1]] = NICKNAME
    major = [word for word in words if word.lower() not in _MINOR_WORDS]
    if kind in ("Organization", "Event", "Location") and 3 <= len(major) <= 5 and all(w.istitle() for w in major):
        found["".join(word[0] for word in major)] = INITIALS
    return found
