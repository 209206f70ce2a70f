"""From each wiki's pages to staged tables in which one thing has one key, whatever its titles."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError
from engine.knowledge import takeovers
from engine.knowledge.checksums import history_checksum
from engine.knowledge.dumps.xml_dump import Site
from engine.knowledge.keys import ENGLISH
from engine.knowledge.manifest import HISTORY_FILE, read_manifest
from engine.knowledge.staging import Staging

_MACROS = r"""
CREATE MACRO spaced(title) AS trim(if(
    contains(title, '_') OR contains(title, '  '), regexp_replace(title, '[ _]+', ' ', 'g'), title), ' :');
CREATE MACRO page_title(link) AS spaced(split_part(link, '#', 1));
CREATE MACRO capitalised(title, lang) AS
    if(lang IN ('tr', 'az') AND prefix(title, 'i'), 'İ', upper(left(title, 1))) || title[2:];
"""


class WikiFiles(NamedTuple):
    site: Site
    folder: Path
    sampled_size: int
    size: int


def stage_wikis(staging: Staging, wikis: Sequence[WikiFiles], out: Path) -> None:
    """The first wiki that has a thing gives its type and description, and its key unless English has one."""
    staging.run(_MACROS)
    staging.create("page", "wiki", "lang", "id", "title", "ambiguous", "type", "description", "english", "item")
    for wiki in wikis:
        _load(staging, wiki)
    _choose_keys(staging, [wiki.site.wiki for wiki in wikis])
    for wiki in wikis:
        _stage(staging, wiki)
    staging.run("INSERT INTO history SELECT wiki, id, key, false, false FROM page WHERE NOT ambiguous; DROP TABLE page")
    _recall(staging, out)
    for lang in {wiki.site.lang for wiki in wikis}:
        sampled = sum(wiki.sampled_size for wiki in wikis if wiki.site.lang == lang)
        if sampled:
            staging.sample_shares[lang] = sampled / sum(wiki.size for wiki in wikis if wiki.site.lang == lang)


def _load(staging: Staging, wiki: WikiFiles) -> None:
    name, lang = wiki.site.wiki, wiki.site.lang
    staging.create(f"raw_{name}", "id", "title", "ambiguous", "type", "description", "categories")
    staging.create(f"redirect_{name}", "title", "target")
    staging.create("property", "id", "name", "value")
    for table, file in ((f"raw_{name}", "pages"), (f"redirect_{name}", "redirects"), ("property", "properties")):
        staging.load(table, wiki.folder / file)
    staging.load("ngrams", wiki.folder / "ngrams")
    # A link to a section of an English article means a part of it, not the same thing.
    staging.run(f"""
        INSERT INTO page
        SELECT '{name}', '{lang}', id, title, coalesce(marked, false) OR ambiguous, type, description, english, item
        FROM raw_{name} LEFT JOIN (
            SELECT id, bool_or(name = 'disambiguation') AS marked, min(value) FILTER (name = 'wikibase_item') AS item,
                   nullif(min(spaced(value)) FILTER (name = '{ENGLISH}' AND NOT contains(value, '#')), '') AS english
            FROM property GROUP BY id
        ) USING (id);
        DROP TABLE property;
        UPDATE redirect_{name} SET target = page_title(target) WHERE target <> page_title(target)""")


def _choose_keys(staging: Staging, order: list[str]) -> None:
    # Other wikis' links to English articles often name a redirect.
    renamed = "redirect_enwiki" if "enwiki" in order else "(SELECT '' AS title, '' AS target WHERE false)"
    staging.run(f"""
        CREATE OR REPLACE TABLE page AS
        SELECT p.* EXCLUDE (english), coalesce(r.target, english, key_of(p.title, lang)) AS key,
               list_position({order}, wiki) AS rank, english IS NULL AND wiki <> 'enwiki' AS is_local
        FROM page p LEFT JOIN {renamed} r ON r.title = english;
        UPDATE page SET key = best FROM (
            SELECT DISTINCT ON (item) item, key AS best FROM page
            WHERE NOT ambiguous AND item IN (SELECT item FROM page GROUP BY item HAVING count(*) > 1)
            ORDER BY is_local, rank, key
        ) joined WHERE page.item = joined.item AND key <> best;
        INSERT INTO entities
        SELECT key, if(rank = typed, type, NULL), NULL, if(rank = first, description, NULL) FROM page JOIN (
            SELECT key, min(rank) AS first, min(rank) FILTER (type IS NOT NULL) AS typed FROM page
            WHERE NOT ambiguous GROUP BY key
        ) USING (key) WHERE NOT ambiguous""")


def _stage(staging: Staging, wiki: WikiFiles) -> None:
    name, lang = wiki.site.wiki, wiki.site.lang
    ours = f"(FROM page WHERE wiki = '{name}')"
    # Simple English "Football" need not be English "Football", so its titles get a scope of their own.
    scoped = lang == ENGLISH and name != "enwiki"
    prefix = f"{name.replace('_', '')}#" if scoped else "" if lang == ENGLISH else f"{lang}:"
    for table in ("links", "listed"):
        staging.create(f"raw_{table}", "id", "written")
        staging.load(f"raw_{table}", wiki.folder / table)
    marked_late = f"(SELECT id FROM raw_{name} r JOIN {ours} p USING (id) WHERE p.ambiguous AND NOT r.ambiguous)"
    staging.run(f"""
        DELETE FROM raw_links WHERE id IN {marked_late};
        INSERT INTO raw_links FROM raw_listed WHERE id IN {marked_late};
        DROP TABLE raw_listed;
        INSERT INTO {"redirects" if scoped else "titles"}
        SELECT {f"'{prefix}' || title, key" if scoped else "key, lang, title"} FROM {ours}
        WHERE NOT ambiguous AND '{prefix}' || title <> key;
        INSERT INTO redirects SELECT '{prefix}' || title, '{prefix}' || target FROM redirect_{name};
        INSERT INTO categories
        SELECT key, key_of(category, lang) FROM (
            SELECT key, lang, unnest(string_split(categories, '|')) AS category
            FROM raw_{name} JOIN {ours} p USING (id) WHERE NOT p.ambiguous);
        CREATE TABLE found AS
        SELECT id, '{prefix}' || capitalised(page_title(split_part(link, '|', 1)), '{lang}') AS target,
               coalesce(nullif(split_part(link, '|', 2), ''), split_part(link, '|', 1)) AS label
        FROM (SELECT id, unnest(string_split(written, ']')) AS link FROM raw_links);
        DROP TABLE raw_links; DROP TABLE raw_{name};
        INSERT INTO disambiguations
        SELECT key_of(title, lang), target FROM (FROM {ours} WHERE ambiguous) LEFT JOIN found USING (id);
        INSERT INTO disambiguations
        SELECT key_of(r.title, lang), found.target FROM redirect_{name} r
        JOIN {ours} p ON p.title = r.target AND ambiguous LEFT JOIN found USING (id);
        INSERT INTO links SELECT key, target FROM found JOIN {ours} USING (id) WHERE NOT ambiguous;
        INSERT INTO aliases
        SELECT label, target, count(*), '{lang}' FROM found
        WHERE NOT (contains(label, '{{') OR contains(label, '<'))
        GROUP BY label, target;
        DROP TABLE found""")


def _recall(staging: Staging, out: Path) -> None:
    """Add the keys that pages had in earlier versions, since a page can move without leaving a redirect."""
    # A damaged version must not stand in the way of its replacement.
    with suppress(InputError, OSError):
        previous = read_manifest(out)
        if not previous or HISTORY_FILE not in previous.sizes:
            return
        data = out / previous.data_folder
        if history_checksum(data, previous.sizes) != previous.history:
            return
        staging.replaced_version = previous.version
        # Without the marks, a key that only one page has ever had is as good as marked.
        latest = "count(*) OVER (PARTITION BY wiki, key) = 1"
        if takeovers.FILE_NAME in previous.sizes:
            latest, staging.takeovers = "latest", takeovers.decode((data / takeovers.FILE_NAME).read_bytes())
        recall = f"INSERT INTO history SELECT wiki, id, key, true, {latest} FROM read_parquet(?)"
        staging.run(recall, str(data / HISTORY_FILE))
