"""The openly licensed knowledge tables that the weights may learn from."""

import lzma
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engine.knowledge.classify import type_of_description

_QUALIFIER = re.compile(r" \(.*|, .*")
_NOT_A_NAME = re.compile(r"^(?:Lists? of|[\d\W]+$)|\(disambiguation\)")


class Title(NamedTuple):
    name: str
    type: str
    """Empty when unknown."""
    fame: int
    """0, 1 or 2."""
    description: str


def rows(shared: Path, table: str) -> Iterator[list[str]]:
    with lzma.open(shared / "data" / "knowledge" / f"{table}.tsv.xz", "rt", encoding="utf-8", newline="\n") as lines:
        next(lines)
        yield from (line.rstrip("\n").split("\t") for line in lines)


def level(amount: float, *steps: float) -> int:
    return sum(amount >= step for step in steps)


def short(title: str) -> str:
    return _QUALIFIER.sub("", title)


@cache
def english_titles(shared: Path) -> dict[str, Title]:
    """By full title."""
    fame = {title: level(int(count), 4, 12) for title, count in rows(shared, "en/titles_ranked") if int(count) >= 2}
    described = {}
    for title, lead, size in rows(shared, "en/simplewiki_leads"):
        described[title] = type_of_description(lead) if re.search(" (?:is|was|are|were) ", lead) else None, ""
        fame[title] = max(fame.get(title, 0), level(int(size), 2500))
    for title, views, _ in rows(shared, "en/pageviews_2012"):
        fame[title] = max(fame.get(title, 0), level(int(views), 0, 20_000))
    for title, _, views, classes, description, _ in rows(shared, "en/pageviews_typed"):
        kind = "Person" if "human" in classes.split("|") else type_of_description(description)
        described[title] = kind or type_of_description(classes.split("|")[0]), description
        fame[title] = max(fame.get(title, 0), level(int(views or 0), 8_000, 60_000))
    popular = {title for (title,) in rows(shared, "en/popular_2022")}
    titles = {}
    for title, known in fame.items():
        if not _NOT_A_NAME.search(title):
            kind, description = described.get(title, (None, ""))
            kind = kind or (type_of_description(title.partition("(")[2].rstrip(")")) if "(" in title else None)
            titles[title] = Title(short(title), kind or "", min(2, known + (title.lower() in popular)), description)
    return titles


def turkish_titles(shared: Path) -> Iterator[Title]:
    """Each with its English title as the description."""
    english = english_titles(shared)
    for title, translated, count in rows(shared, "tr/titles_ranked"):
        if not _NOT_A_NAME.search(title):
            kind = english[translated].type if translated in english else ""
            yield Title(short(title), kind, level(int(count), 4, 12), translated)
