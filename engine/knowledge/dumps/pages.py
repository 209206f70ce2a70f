"""A dump's pages to rows of text. This is the work that is spread over processes."""

from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError
from engine.knowledge.classify import type_of_article
from engine.knowledge.dumps import wikitext
from engine.knowledge.dumps.words import Words, split_words
from engine.knowledge.dumps.xml_dump import Site, articles_and_redirects, read_chunks
from engine.processes import ordered_map

LONGEST_TITLE = 255
LONGEST_LEAD = 20_000
MOST_CATEGORIES = 100
LONGEST_LINK_LIST = 400_000
"""In characters for one page, about 15,000 links."""
PARALLEL_FROM_BYTES = 2_000_000
"""Below this, starting processes costs more than it saves."""
_GOLDEN_RATIO = 0.6180339887498949

_markup = cache(wikitext.Markup)


class Rows(NamedTuple):
    """Tab-separated UTF-8."""

    pages: bytes
    """id, title, whether it disambiguates, type, first sentence, categories separated by `|`."""
    links: bytes
    """id, links separated by `]`."""
    listed: bytes
    """The same for list items alone, in case `page_props` says that the page disambiguates."""
    redirects: bytes
    """title, target."""
    words: Words
    sampled_size: int
    """Characters of wikitext that the words come from."""
    size: int


def parsed_chunks(file: Path, site: Site, sample_share: float, processes: int) -> Iterator[tuple[Rows, int]]:
    """In order, each with the number of the file's bytes that it took up."""
    try:
        processes = 1 if file.stat().st_size < PARALLEL_FROM_BYTES else processes
        yield from ordered_map(partial(_parser, site, sample_share), read_chunks(file), processes)
    except ValueError as error:
        raise InputError(f"{file} is not a valid dump: {error}.") from error
    except BrokenProcessPool as error:
        raise InputError(f"A process that was reading {file} was killed, perhaps for want of memory.") from error


def _parser(site: Site, sample_share: float) -> Callable[[tuple[bytes, int]], tuple[Rows, int]]:
    return lambda sized: (parse_chunk(sized[0], site, sample_share), sized[1])


def parse_chunk(chunk: bytes, site: Site, sample_share: float) -> Rows:
    markup = _markup(site)
    pages, links, listed, redirects, sample = [], [], [], [], []
    size = sampled_size = 0
    for number, title, redirect, source in articles_and_redirects(chunk):
        if not 0 < len(title) <= LONGEST_TITLE or "#" in title:
            continue
        if redirect is not None:
            redirects.append(f"{title}\t{redirect[: 2 * LONGEST_TITLE]}\n")
            continue
        text = wikitext.visible(source)
        if wikitext.is_disambiguation(title, text):
            pages.append(f"{number}\t{title}\t1\t\t\t\n")
            found = wikitext.listed_links(text)
        else:
            lead = text[:LONGEST_LEAD].partition("\n==")[0]
            size += len(source)
            # Multiples of the golden ratio spread the sample evenly over the ids.
            if number * _GOLDEN_RATIO % 1 < sample_share:
                prose = markup.prose(text)
                sample.append(prose)
                sampled_size += len(source)
            else:
                prose = markup.prose(lead)
            sentence, categories = wikitext.first_sentence(prose), markup.categories(text)[:MOST_CATEGORIES]
            kind = type_of_article(title, wikitext.infobox(lead), categories, sentence, site.lang) or ""
            pages.append(f"{number}\t{title}\t0\t{kind}\t{sentence}\t{'|'.join(categories)}\n")
            found = wikitext.links(text)
            listed.append(_link_row(number, wikitext.listed_links(text)))
        links.append(_link_row(number, found))
    return Rows(
        "".join(pages).encode(),
        "".join(links).encode(),
        "".join(listed).encode(),
        "".join(redirects).encode(),
        split_words("\n".join(sample), site.lang),
        sampled_size,
        size,
    )


def _link_row(number: int, links: list[str]) -> str:
    return f"{number}\t{wikitext.unescape(']'.join(links)[:LONGEST_LINK_LIST])}\n" if links else ""
