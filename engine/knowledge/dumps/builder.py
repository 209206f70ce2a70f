"""Wikipedia dumps to a knowledge base: read each wiki into files, join the wikis, and hand over to the writer."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError
from engine.knowledge.dumps.counting import Sample
from engine.knowledge.dumps.joining import WikiFiles, stage_wikis
from engine.knowledge.dumps.pages import parsed_chunks
from engine.knowledge.dumps.sql_dump import read_table
from engine.knowledge.dumps.xml_dump import Site, read_site
from engine.knowledge.keys import ENGLISH
from engine.knowledge.manifest import Manifest
from engine.knowledge.staging import MOST_THREADS, Report, Staging
from engine.knowledge.versions import scratch_space
from engine.knowledge.writer import Summary, write

SAMPLE_BYTES = 250_000_000
"""N-grams are counted on the articles in about this much of a wiki's XML, spread over all of it."""
COMPRESSION = 4.5
_SQL_FILE = re.compile(r"(?:([a-z_]+)-.*)?(langlinks|page_props)\.sql(?:\.gz|\.bz2|\.xz)?")


class Wiki(NamedTuple):
    site: Site
    pages: list[Path]
    tables: dict[str, Path]


def build(
    files: Sequence[Path],
    out: Path,
    report: Report = lambda step, done: None,
    threads: int = 1,
    origin: Manifest | None = None,
) -> Summary:
    """Make XML dumps, with any `langlinks` and `page_props` dumps of their wikis, the next version in `out`."""
    wikis, threads = _wikis(files), min(threads, MOST_THREADS)
    with scratch_space(out) as scratch:
        # DuckDB starts only afterwards, so that its memory and the n-grams' never add up.
        read = [_read(wiki, scratch / wiki.site.wiki, report, threads) for wiki in wikis]
        with closing(Staging(scratch, threads)) as staging:
            report("Joining", 0.0)
            stage_wikis(staging, read, out)
            if not staging.size("entities"):
                raise InputError(f"{files[0]} has no articles.")
            return write(staging, out, report, origin)


def unpacked_size(sizes: Mapping[str, int]) -> float:
    """An estimate, from files' names and sizes."""
    return sum(size * (1 if name.lower().endswith((".xml", ".sql")) else COMPRESSION) for name, size in sizes.items())


def _wikis(files: Sequence[Path]) -> list[Wiki]:
    tables = {file: _SQL_FILE.fullmatch(file.name.lower()) for file in files}
    wikis: dict[str, Wiki] = {}
    for file, table in tables.items():
        if table is None:
            site = read_site(file)
            wikis.setdefault(site.wiki, Wiki(site, [], {})).pages.append(file)
    for file, table in tables.items():
        if table is not None:
            name = table[1] or (next(iter(wikis)) if len(wikis) == 1 else "")
            if name not in wikis:
                raise InputError(f"{file} needs the XML dump of its wiki, and a name that starts with the wiki's.")
            wikis[name].tables[table[2]] = file
    # Where wikis disagree, the earlier one decides.
    return sorted(wikis.values(), key=lambda wiki: (wiki.site.lang != ENGLISH, wiki.site.wiki))


def _read(wiki: Wiki, folder: Path, report: Report, threads: int) -> WikiFiles:
    folder.mkdir()
    sizes = {str(file): file.stat().st_size for file in wiki.pages}
    share, sample = SAMPLE_BYTES / unpacked_size(sizes), Sample(wiki.site.lang)
    done = sampled = whole = 0
    with (
        (folder / "pages").open("wb") as pages,
        (folder / "links").open("wb") as links,
        (folder / "listed").open("wb") as listed,
        (folder / "redirects").open("wb") as redirects,
    ):
        for file in wiki.pages:
            for rows, size in parsed_chunks(file, wiki.site, share, threads):
                pages.write(rows.pages)
                links.write(rows.links)
                listed.write(rows.listed)
                redirects.write(rows.redirects)
                sampled += rows.sampled_size if sample.add(rows.words) else 0
                whole, done = whole + rows.size, done + size
                report(f"Reading {wiki.site.wiki}", done / sum(sizes.values()))
    report(f"Counting phrases in {wiki.site.wiki}", 0.0)
    with (folder / "ngrams").open("w", encoding="utf-8", newline="\n") as ngrams:
        ngrams.writelines(f"{row}\n" for row in sample.rows())
    with (folder / "properties").open("w", encoding="utf-8", newline="\n") as properties:
        for table, columns, values in (
            ("langlinks", ("ll_from", "ll_lang", "ll_title"), (ENGLISH,)),
            ("page_props", ("pp_page", "pp_propname", "pp_value"), ("wikibase_item", "disambiguation")),
        ):
            if table in wiki.tables:
                found = read_table(wiki.tables[table], columns, columns[1], values)
                properties.writelines("\t".join(row) + "\n" for row in found if row[0].isdigit())
    return WikiFiles(wiki.site, folder, sampled, whole)
