"""A MediaWiki XML export, as its header and as runs of whole pages that can be parsed apart."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from engine.errors import InputError
from engine.knowledge.compression import READ_ERRORS, decompressing
from engine.knowledge.keys import ENGLISH, LANGUAGE_CODE

CHUNK_BYTES = 2_000_000
LONGEST_HEADER = 100_000
LONGEST_PAGE = 50_000_000
"""Wikipedia allows 2 MB of wikitext, which escaping can make six times that."""
_CATEGORY_NAMESPACE = "14"


class Site(NamedTuple):
    wiki: str
    """Such as `simplewiki`."""
    lang: str
    namespaces: tuple[str, ...]
    category_namespace: str


class WikiPage(NamedTuple):
    id: int
    title: str
    redirect: str | None
    text: str


def read_site(file: Path) -> Site:
    try:
        with file.open("rb") as raw, decompressing(raw, file) as stream:
            header, end, _ = stream.read(LONGEST_HEADER).partition(b"</siteinfo>")
        root = etree.fromstring(header + end + b"</mediawiki>", etree.XMLParser(resolve_entities=False))
    except READ_ERRORS as error:
        raise InputError(f"{file} cannot be read ({error}).") from error
    except etree.XMLSyntaxError as error:
        raise InputError(f"{file} is not a MediaWiki XML dump with a siteinfo header.") from error
    wiki = re.sub(r"[^a-z_]", "", root.findtext("{*}siteinfo/{*}dbname") or "")
    # A Wikipedia's name has the code of its address, which the text's own code may differ from.
    codes = (
        wiki.removesuffix("wiki").replace("_", "-"),
        root.get("{http://www.w3.org/XML/1998/namespace}lang", "").partition("-")[0],
    )
    lang = next((code for code in codes if re.fullmatch(LANGUAGE_CODE, code)), ENGLISH)
    names = {space.get("key"): space.text for space in root.iterfind(".//{*}namespace") if space.text}
    return Site(wiki or f"{lang}wiki", lang, tuple(names.values()), names.get(_CATEGORY_NAMESPACE, "Category"))


def read_chunks(file: Path) -> Iterator[tuple[bytes, int]]:
    """Runs of pages, each with the number of the file's own bytes that it took up."""
    try:
        with file.open("rb") as raw, decompressing(raw, file) as stream:
            rest, position = stream.read(LONGEST_HEADER).partition(b"</siteinfo>")[2], 0
            while True:
                block = stream.read(CHUNK_BYTES)
                pages, end, rest = (rest + block).rpartition(b"</page>")
                if len(rest) > LONGEST_PAGE:
                    raise InputError(f"{file} has a page over {LONGEST_PAGE // 10**6} MB: use a pages-articles dump.")
                if end:
                    yield b"".join((b"<pages>", pages, b"</page></pages>")), raw.tell() - position
                    position = raw.tell()
                if not block:
                    break
    except READ_ERRORS as error:
        raise InputError(f"{file} is damaged or cut off ({error}).") from error
    if rest.strip() != b"</mediawiki>":
        raise InputError(f"{file} is cut off: it does not end with </mediawiki>.")


def articles_and_redirects(chunk: bytes) -> Iterator[WikiPage]:
    """The pages of the main namespace. Raises ValueError for broken XML."""
    try:
        root = etree.fromstring(chunk, etree.XMLParser(huge_tree=True, remove_blank_text=True, collect_ids=False))
    except etree.XMLSyntaxError as error:
        raise ValueError(str(error.msg).partition(", line")[0]) from error
    for page in root:
        fields = {child.tag: child for child in page}
        try:
            if fields["ns"].text != "0":
                continue
            number, title = int(fields["id"].text or ""), " ".join((fields["title"].text or "").split())
        except (KeyError, ValueError):
            raise ValueError("a page lacks its title, namespace or id") from None
        if "redirect" in fields:
            yield WikiPage(number, title, " ".join(fields["redirect"].get("title", "").split()), "")
        elif "revision" in fields:
            yield WikiPage(
                number, title, None, next((t.text for t in fields["revision"].iterchildren("text")), "") or ""
            )
