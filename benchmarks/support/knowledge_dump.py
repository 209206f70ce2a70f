"""Generates a Wikipedia dump of any size for the build's benchmark.

Pages are cut from the wikitext of real articles, so their markup is real. Their links point at generated titles, and
most of their words are drawn again from a vocabulary with a Zipf tail, which keeps growing with the dump.
"""

import bz2
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from numpy.typing import NDArray

from engine.knowledge.dumps.xml_dump import articles_and_redirects, read_chunks

REAL = Path("../shared/data/knowledge/formats/real/enwiki-pages-articles1-shortened.xml.bz2")
BYTES_PER_ARTICLE = 9_000
"""With its redirect and its share of other namespaces. Simple English has about 5,000 and English about 15,000."""
VOCABULARY = 4_000_000
FUNCTION_WORDS = 150
"""The commonest words stay in place, and with them the phrases of the language."""
_SLOT = re.compile(r"((?<=\[\[)[^\[\]|:\n]+(?=[|\]])|(?<=[ |\[])[A-Za-z][a-z]{3,}(?=[ ,.\]])(?! *=))")
_SYLLABLES = [
    a + b for a in [*"bcdfghklmnprstvz", "st", "tr", "ch", "br"] for b in ("a", "e", "i", "o", "u", "an", "er")
]
_KEEP, _WORD, _NAME, _LINK = range(4)
_PAGE = """  <page>
    <title>{title}</title>
    <ns>{namespace}</ns>
    <id>{id}</id>{redirect}
    <revision>
      <id>{revision}</id>
      <parentid>{parent}</parentid>
      <timestamp>2026-01-01T00:00:00Z</timestamp>
      <contributor>
        <username>{user}</username>
        <id>{parent}</id>
      </contributor>
      <comment>{user}</comment>
      <model>wikitext</model>
      <format>text/x-wiki</format>
      <text bytes="{size}" xml:space="preserve">{text}</text>
      <sha1>{revision:x}{parent:x}</sha1>
    </revision>
  </page>
"""


def _zipf(random: np.random.Generator, count: int, head: float, limit: int) -> NDArray[np.int64]:
    return (head * random.pareto(0.7, count) % limit).astype(np.int64)


def invented_words(random: np.random.Generator) -> NDArray[np.object_]:
    words: NDArray[np.object_] = np.array(_SYLLABLES, object)[random.integers(len(_SYLLABLES), size=(4, VOCABULARY))]
    return np.asarray(np.add.reduce(words))


def invented_titles(random: np.random.Generator, words: NDArray[np.object_], count: int) -> NDArray[np.object_]:
    titles: dict[str, None] = {}
    shapes, batch = ("{0}", "{0} {1}", "{0} {1}", "{0} {1} {2}", "{0} {1} ({2})"), min(count, 1_000_000)
    while len(titles) < count:
        threes = words[_zipf(random, 3 * batch, 3000, VOCABULARY)].reshape(-1, 3).tolist()
        chosen = random.choice(shapes, batch).tolist()
        titles.update((shape.format(*three).title(), None) for shape, three in zip(chosen, threes, strict=True))
    return np.array(list(titles)[:count], object)


class Generator:
    def __init__(self, articles: int) -> None:
        self._random = np.random.default_rng(0)
        texts = [page.text for chunk, _ in read_chunks(REAL) for page in articles_and_redirects(chunk) if page.text]
        real = [word for word, _ in Counter(re.findall(r"\b[a-z]{4,}\b", " ".join(texts))).most_common(8000)]
        self._words = invented_words(self._random)
        self._words[: len(real)] = real
        self._names = np.array([word.capitalize() for word in self._words], object)
        self.titles = invented_titles(self._random, self._words, 3 * articles)
        """A third are articles, a third redirects and a third missing."""
        self._articles, common = articles, set(real[:FUNCTION_WORDS])
        parts = [re.split(r"(?=\n==)", text) for text in texts]
        self._leads = [_slots(sections[0], common) for sections in parts]
        self._sections = [_slots(section, common) for sections in parts for section in sections[1:-1]]

    def pages(self) -> Iterator[str]:
        for number in range(self._articles):
            title, topics = self.titles[number], _zipf(self._random, 4, 300, self._articles // 3 + 1)
            text = self._text() + "".join(f"\n[[Category:{self.titles[topic]} people]]" for topic in topics)
            yield self._page(3 * number + 1, title, 0, text)
            target = self.titles[self._random.integers(self._articles)]
            redirect = f"\n    <redirect title={quoteattr(target)} />"
            yield self._page(
                3 * number + 2, self.titles[self._articles + number], 0, f"#REDIRECT [[{target}]]", redirect
            )
            if number % 10 == 0:
                yield self._page(3 * number + 3, f"Wikipedia:{title}", 4, self._text())

    def _text(self) -> str:
        chosen = [self._leads[self._random.integers(len(self._leads))]]
        chosen += [
            self._sections[n] for n in self._random.integers(len(self._sections), size=self._random.geometric(0.4) - 1)
        ]
        pieces, kinds = (np.concatenate(column) for column in zip(*chosen, strict=True))
        for kind, words, head in ((_WORD, self._words, 300), (_NAME, self._names, 1500)):
            places = np.flatnonzero((kinds == kind) & (self._random.random(len(kinds)) < 0.7))
            pieces[places] = words[_zipf(self._random, len(places), head, VOCABULARY)]
        places = np.flatnonzero(kinds == _LINK)
        third = self._random.choice(3, len(places), p=(0.77, 0.15, 0.08))
        pieces[places] = self.titles[
            third * self._articles + _zipf(self._random, len(places), self._articles / 50, self._articles)
        ]
        return "".join(pieces.tolist())

    def _page(self, number: int, title: str, namespace: int, text: str, redirect: str = "") -> str:
        revision, parent = self._random.integers(10**9, size=2).tolist()
        return _PAGE.format(
            title=title, namespace=namespace, id=number, redirect=redirect, revision=revision, parent=parent,
            user=self._names[parent % 5000], size=len(text), text=escape(text, {'"': "&quot;"}),
        )  # fmt: skip


def _slots(text: str, common: set[str]) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    pieces = _SLOT.split(text)
    kinds = np.full(len(pieces), _KEEP)
    for place in range(1, len(pieces), 2):
        if pieces[place - 1].endswith("[["):
            kinds[place] = _LINK
        elif pieces[place].lower() not in common and not pieces[place - 1].endswith("{{cite "):
            kinds[place] = _NAME if pieces[place][0].isupper() else _WORD
    return np.array(pieces, object), kinds


def generate(file: Path, megabytes: int) -> None:
    """Write about this much XML, compressed as Wikimedia's is."""
    with bz2.open(REAL, "rt", encoding="utf-8") as real:
        header = "".join(real.read(100_000).partition("</siteinfo>\n")[:2])
    draft = file.with_suffix(".part")
    with bz2.open(draft, "wt", encoding="utf-8") as out:
        out.write(header)
        out.writelines(Generator(megabytes * 10**6 // BYTES_PER_ARTICLE).pages())
        out.write("</mediawiki>\n")
    draft.replace(file)
