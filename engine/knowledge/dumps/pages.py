"""One run of pages to rows of text. This is the work that is spread over processes."""

from functools import cache
from typing import NamedTuple

from engine.knowledge.classify import type_of_article
from engine.knowledge.dumps import wikitext
from engine.knowledge.dumps.words import Words, split_words
from engine.knowledge.dumps.xml_dump import Site, articles_and_redirects

LONGEST_TITLE = 255
LONGEST_LEAD = 20_000
MOST_CATEGORIES = 100
LONGEST_LINK_LIST = 400_000
"""In characters for one page, about 15,000 links."""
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
