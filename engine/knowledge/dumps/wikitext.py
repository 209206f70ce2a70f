"""What the knowledge base needs from wikitext: links, categories, the infobox's name and plain prose.

Every pattern is linear in the text, however malformed. Its repeats are possessive, and either bounded or ended by the
very character that would start the next attempt.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

from engine.knowledge.dumps.xml_dump import Site
from engine.text.casing import fold

_HIDDEN_TAGS = "ref|math|nowiki|gallery|timeline|syntaxhighlight|source|pre|score|chem|imagemap|mapframe|graph"
_HIDDEN = re.compile(
    r"<(?:!--(?:[^-]++|-(?!->))*+(?:-->)?"
    rf"|(?:{_HIDDEN_TAGS})\b[^<>]*+(?:(?<=/)>|>(?:[^<]++|<(?!/?(?:{_HIDDEN_TAGS})\b))*+</\w++\s*+>))"
)
_LINK = re.compile(r"\[\[([^\[\]\n\t\r]{1,300}+)\]\]")
_LISTED_LINK = re.compile(r"\n[*#][^\[\n]*+" + _LINK.pattern)
_TEMPLATE_NAME = re.compile(r"\{\{\s{0,9}+(?i:template:|şablon:)?([^{}|\n]{1,80}+)")
_INFOBOX = re.compile(r"infobox (.+)|(taxobox|speciesbox|chembox)|automatic (taxobox)|(.+?) ?(?:bilgi )?kutusu")
# Other templates with the word in their name format a title, or ask for a link to be mended.
_DISAMBIGUATION = re.compile(
    r"disambig(?:uation)?(?: cleanup)?|disamb|dab|geodis|hndis|numberdis|anlam ayrimi"
    r"|(?!.*\b(?:italic|about|other|redirect|r|needs?|incomplete)\b)[a-z -]+ disambiguation(?: cleanup)?"
)
_INNERMOST_TEMPLATE = re.compile(r"\{\{[^{}]*+\}\}")
_BRACES = re.compile(r"(\{\{|\}\})")
_NOT_PROSE = re.compile(r"\n(?:[ |!*#:;={}_][^\n]*+)")
_LINK_TARGET = re.compile(r"\[\[[^\[\]|\n]*+\|")
_EXTERNAL_LINK = re.compile(r"\[(?:https?:)?//[^\s\[\]]*+")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*+>")
_ENTITY = re.compile(r"&#?\w{1,8}+;")
_BRACKETED = re.compile(r" ?\([^()]*+\)")
_SENTENCE_END = re.compile(r"\.(?<=[^\W\dA-Z]{3}\.)\s|\n")
_FIRST_SCREEN = 600
"""A disambiguation template is near the start or the end."""


class Markup:
    """The patterns that depend on a wiki's own names for its namespaces."""

    def __init__(self, site: Site) -> None:
        # The English names work on every wiki.
        categories = "|".join(map(re.escape, {site.category_namespace, "Category", "Kategori"}))
        spaces = "|".join(map(re.escape, {*site.namespaces, "Category", "Kategori", "File", "Image", "Dosya", "Resim"}))
        self._category = re.compile(rf"\[\[ ?(?i:{categories}) ?:([^\[\]{{}}|\n]{{1,255}}+)[|\]]")
        self._outside_link = re.compile(
            rf"\[\[(?=[^\[\]|:\n]{{2,30}}+:)(?:(?i:{spaces})|[a-z]{{2,3}}(?:-[a-z-]++)?):"
            r"(?:[^\[\]]++|\[\[?+[^\[\]]*+\]\]?+){0,60}+\]\]"
        )

    def categories(self, text: str) -> list[str]:
        names = (" ".join(name.replace("_", " ").split()) for name in self._category.findall(text))
        return [name[0].upper() + name[1:] for name in names if name]

    def prose(self, text: str) -> str:
        """Paragraphs as a reader sees them, without templates, tables, lists, headings or captions."""
        text = self._outside_link.sub("", _without_templates(text))
        text = _LINK_TARGET.sub("", _NOT_PROSE.sub("", "\n" + text.lstrip()))
        text = _TAG.sub(" ", _EXTERNAL_LINK.sub("", text))
        return unescape(text.replace("[[", "").replace("]", "").replace("'''", "").replace("''", ""))


def visible(text: str) -> str:
    """Without comments, footnotes, formulas and the like. The other functions expect this."""
    return _HIDDEN.sub("", text)


def links(text: str) -> list[str]:
    """Each as written: `target` or `target|label`."""
    return _LINK.findall(text)


def listed_links(text: str) -> list[str]:
    """The first link of each list item: on a disambiguation page, the meanings."""
    return _LISTED_LINK.findall("\n" + text)


def infobox(text: str) -> str:
    """What the first infobox is for, such as "football club", in lower case and without accents."""
    found = next(filter(None, map(_INFOBOX.fullmatch, _template_names(text))), None)
    return found[found.lastindex or 0] if found else ""


def is_disambiguation(title: str, text: str) -> bool:
    if title.endswith((" (disambiguation)", " (anlam ayrımı)")) or "__DISAMBIG__" in text:
        return True
    return any(map(_DISAMBIGUATION.fullmatch, _template_names(text if len(text) < 2 * _FIRST_SCREEN else _ends(text))))


def first_sentence(prose: str) -> str:
    start = _BRACKETED.sub("", prose.lstrip()[:_FIRST_SCREEN])
    end = _SENTENCE_END.search(start)
    return " ".join(start[: end.end() if end else None].split()).replace(" ,", ",")


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: _character(entity[0]), text)


@lru_cache(10_000)
def _character(entity: str) -> str:
    character = html.unescape(entity)
    return character if character.isprintable() else " "


def _template_names(text: str) -> Iterator[str]:
    return (_plain_name(found[1]) for found in _TEMPLATE_NAME.finditer(text))


@lru_cache(10_000)
def _plain_name(name: str) -> str:
    """Editors write one template's name in any case and spacing."""
    return " ".join(fold(name).replace("_", " ").split())


def _ends(text: str) -> str:
    return text[:_FIRST_SCREEN] + "~" + text[-_FIRST_SCREEN:]


def _without_templates(text: str) -> str:
    text = _INNERMOST_TEMPLATE.sub("", text)
    if "{{" not in text:
        return text
    kept: list[str] = []
    opened: list[int] = []
    for piece in _BRACES.split(text):
        if piece == "{{":
            opened.append(len(kept))
        elif piece != "}}":
            kept.append(piece)
        elif opened:
            del kept[opened.pop() :]
    return "".join(kept)
