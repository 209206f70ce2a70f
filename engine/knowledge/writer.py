"""Turning staged tables into a knowledge base. Importing tables and building from dumps both end here.

A row's number in a sorted table is its id in the files. A key in the staged tables may start with a scope such as
`simple#`, which keeps two wikis of one language apart until their references are resolved.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from engine.errors import InputError
from engine.knowledge import takeovers
from engine.knowledge.aliases import SHARES, derived_aliases
from engine.knowledge.base import AMBIGUOUS
from engine.knowledge.manifest import HISTORY_FILE, Manifest
from engine.knowledge.output import Output
from engine.knowledge.staging import Report, Staging
from engine.knowledge.values import TYPES, Kind
from engine.knowledge.versions import publish

MOST_CANDIDATES = 20
MOST_LANGUAGES = 24
"""A candidate has one bit for each."""
LONGEST_REDIRECT_CHAIN = 10
LONGEST_ALIAS = 200
LONGEST_DESCRIPTION = 200


class Summary(NamedTuple):
    version: str
    entities: int
    aliases: int
    ngrams: int
    unresolved: int
    """Rows left out because they refer to no entity."""


def write(staging: Staging, folder: Path, report: Report, origin: Manifest | None = None) -> Summary:
    """Use up the staged tables to make the folder's next version. They must be staged in its scratch space."""
    data = staging.scratch / "data"
    data.mkdir()
    writer = _Writer(staging, data)
    steps = (
        writer.resolve,
        writer.history,
        writer.graph,
        writer.entities,
        writer.aliases,
        writer.containment,
        writer.ngrams,
    )
    for done, step in enumerate(steps):
        report("Indexing", done / len(steps))
        step()
    top = staging.rows("SELECT coalesce(max(popularity), 0) FROM entity")[0][0]
    manifest = replace(origin or Manifest(), languages=writer.languages, tokens=writer.tokens, top_popularity=top)
    manifest = publish(data, manifest, folder)
    report("Indexing", 1.0)
    return Summary(manifest.version, staging.size("entity"), staging.size("alias"), writer.kept, writer.unresolved)


class _Writer:
    def __init__(self, staging: Staging, data: Path) -> None:
        self._staging, self._run, self._data, self._out = staging, staging.run, data, Output(staging, data)
        self.languages: tuple[str, ...] = ()
        self.tokens: dict[str, int] = {}
        self.kept = self.unresolved = 0

    def resolve(self) -> None:
        """Make `reference`: every name by which a row may refer to an entity. Redirect loops never join it."""
        self._run(f"""
            CREATE TABLE entity AS
            SELECT key, min(type_code(type)) AS type, coalesce(max(popularity), 0) AS popularity,
                   coalesce(left(max(description), {LONGEST_DESCRIPTION}), '') AS description
            FROM entities GROUP BY key ORDER BY key;
            CREATE TABLE reference AS SELECT key AS name, rowid::UINTEGER AS id, true AS is_title FROM entity;
            CREATE TABLE pending AS
            SELECT key_of(title, lang) AS name, key AS target, true AS is_title FROM titles
            UNION ALL SELECT title, target, false FROM redirects;
            DROP TABLE entities; DROP TABLE titles; DROP TABLE redirects""")
        for _ in range(LONGEST_REDIRECT_CHAIN):
            self._run("CREATE OR REPLACE TABLE pending AS FROM pending ANTI JOIN reference USING (name)")
            [(added,)] = self._staging.rows("""
                INSERT INTO reference
                SELECT p.name, coalesce(min(id) FILTER (p.is_title), min(id)), bool_or(p.is_title)
                FROM pending p JOIN reference r ON r.name = p.target GROUP BY p.name""")
            if not added:
                break
        self.unresolved += self._staging.size("pending")
        self._staging.drop("pending")

    def history(self) -> None:
        """Keep the keys that pages had before, where nothing else leads from them to the page."""
        if not self._staging.size("history"):
            return
        self._run("""
            CREATE TABLE former AS
            SELECT was.key AS name, min(r.id) AS id FROM (FROM history WHERE former) was
            ANTI JOIN reference ON name = was.key
            JOIN (FROM history WHERE NOT former) now USING (wiki, id) JOIN reference r ON r.name = now.key
            GROUP BY ALL ORDER BY ALL""")
        self._run(
            "COPY (SELECT wiki, id, key, bool_or(NOT former) AS latest FROM history GROUP BY ALL ORDER BY ALL)"
            " TO ? (FORMAT parquet)",
            str(self._data / HISTORY_FILE),
        )
        self._out.lexicon("history.keys", "former", "name")
        self._out.array("history.entities", "I", "former", "id")
        self._takeovers()
        self._staging.drop("history", "former")

    def _takeovers(self) -> None:
        steps = self._staging.takeovers
        if self._staging.replaced_version:
            moves = self._staging.rows("""
                WITH moved AS (
                    SELECT was.key AS old, min(now.key) AS new FROM (FROM history WHERE latest) was
                    JOIN (FROM history WHERE NOT former) now USING (wiki, id)
                    GROUP BY was.key HAVING bool_and(now.key <> was.key))
                SELECT old, new FROM moved JOIN reference o ON o.name = old JOIN reference n ON n.name = new
                WHERE o.id <> n.id ORDER BY old""")
            steps = [*steps, takeovers.Takeovers(self._staging.replaced_version, dict(moves))]
        (self._data / takeovers.FILE_NAME).write_bytes(msgspec.json.encode(steps[-takeovers.VERSIONS_KEPT :]))

    def graph(self) -> None:
        self._resolved("link", "links", "r.id, t.id AS target", "JOIN reference t ON t.name = target")
        self._resolved("membership", "categories", "id, category")
        self._resolved("anchor", "aliases", "id, alias, coalesce(count, 1) AS count, lang")
        self._run("""
            CREATE OR REPLACE TABLE link AS SELECT DISTINCT id, target FROM link WHERE id <> target ORDER BY ALL;
            CREATE OR REPLACE TABLE membership AS SELECT DISTINCT id, category FROM membership;
            CREATE TABLE category AS SELECT category, count(*) AS size FROM membership GROUP BY ALL ORDER BY category;
            CREATE OR REPLACE TABLE membership AS
            SELECT id, c.rowid AS category FROM membership JOIN category c USING (category) ORDER BY id, size, c.rowid
        """)
        self._out.lists("links", "link", "id", "target")
        self._out.lexicon("categories", "category", "category")
        self._out.array("categories.sizes", "I", "category", "size")
        self._out.lists("memberships", "membership", "id", "category")
        self._staging.drop("category", "membership")

    def entities(self) -> None:
        self._out.lexicon("entities", "entity", "key")
        self._out.texts("descriptions", "entity", "description")
        self._run("""
            CREATE OR REPLACE TABLE entity AS
            SELECT key, type, coalesce(nullif(popularity, 0), greatest(inlinks, anchors, 0))::FLOAT AS popularity
            FROM entity e
            LEFT JOIN (SELECT target, count(*) AS inlinks FROM link GROUP BY ALL) ON target = e.rowid
            LEFT JOIN (SELECT id, sum(count) AS anchors FROM anchor GROUP BY ALL) ON id = e.rowid
            ORDER BY e.rowid;
            DROP TABLE link;
            CREATE TABLE other_key AS
            SELECT name, coalesce(min(id) FILTER (is_title), min(id)) AS id, bool_or(is_title) AS is_title
            FROM (SELECT unscoped(name) AS name, id, is_title FROM reference) ANTI JOIN entity ON key = name
            GROUP BY name ORDER BY name;
            CREATE TABLE title AS SELECT id, rowid AS other FROM other_key WHERE is_title ORDER BY ALL""")
        self._out.array("entities.types", "B", "entity", "coalesce(type, 0)")
        self._out.array("entities.popularity", "f", "entity", "popularity")
        self._out.lexicon("other_keys", "other_key", "name")
        self._out.array("other_keys.entities", "I", "other_key", "id")
        self._out.lists("titles", "title", "id", "other")
        self._staging.drop("other_key", "title")

    def aliases(self) -> None:
        self._gather_meanings()
        self._run(f"""
            CREATE OR REPLACE TABLE meaning AS
            SELECT * EXCLUDE (text) FROM {self._staging.keyed("meaning", "text")}
            WHERE strlen(phrase) <= {LONGEST_ALIAS}""")
        self._run(f"""
            CREATE OR REPLACE TABLE names AS SELECT * EXCLUDE (name) FROM {self._staging.keyed("names", "name")}
            WHERE strlen(phrase) <= {LONGEST_ALIAS}""")
        found = self._staging.rows(
            "SELECT lang FROM meaning UNION SELECT lang FROM names UNION SELECT lang FROM ngrams"
        )
        self.languages = tuple(sorted(lang for (lang,) in found))
        if len(self.languages) > MOST_LANGUAGES:
            raise InputError(f"A knowledge base holds at most {MOST_LANGUAGES} languages, not {len(self.languages)}.")
        self._run(
            "CREATE TABLE linked AS SELECT phrase, lang, count FROM meaning WHERE count > 0 AND list_contains(?, lang)",
            list(self._staging.sample_shares),
        )
        share = " ".join(f"WHEN kinds & {kind.value} > 0 THEN {value}" for kind, value in SHARES.items())
        self._run(f"""
            CREATE TABLE alias AS
            SELECT phrase, coalesce(min(type), 0) + if(bool_or(id IS NULL AND kinds > 0), {AMBIGUOUS}, 0) AS flags,
                   bool_or(kinds & {Kind.TITLE | Kind.REDIRECT | Kind.SHORT_TITLE} > 0) AS is_title
            FROM (SELECT phrase, id, kinds, NULL AS type FROM meaning
                  UNION ALL SELECT phrase, NULL, 0, type_code(type) FROM names)
            GROUP BY phrase ORDER BY phrase;
            CREATE OR REPLACE TABLE meaning AS
            SELECT a.rowid::UINTEGER AS alias, id, capped(sum(count)) AS count, bit_or(kinds) AS kinds,
                   bit_or(128 << list_position({list(self.languages)}::VARCHAR[], lang)::BIGINT) AS languages
            FROM meaning JOIN alias a USING (phrase) WHERE id IS NOT NULL GROUP BY ALL;
            CREATE OR REPLACE TABLE meaning AS
            SELECT alias, id, count, kinds | languages AS packed FROM meaning JOIN entity e ON id = e.rowid
            ORDER BY alias, count + (popularity + 1) * (CASE {share} ELSE 0 END) DESC, id;
            CREATE TABLE candidate AS
            SELECT m.* FROM meaning m JOIN (SELECT alias, min(rowid) AS best FROM meaning GROUP BY ALL) USING (alias)
            WHERE m.rowid < best + {MOST_CANDIDATES} ORDER BY m.rowid;
            DROP TABLE meaning""")
        self._out.lexicon("aliases", "alias", "phrase")
        self._out.array("aliases.flags", "B", "alias", "flags")
        self._out.lists("candidates", "candidate", "alias", "id", "count", "packed")
        self._staging.drop("candidate")

    def containment(self) -> None:
        """For each word, the titles of several words that have it, shortest first."""
        self._run("""
            CREATE TABLE by_length AS SELECT rowid AS alias, phrase FROM alias
            WHERE is_title AND contains(phrase, ' ') ORDER BY length(phrase), rowid;
            CREATE TABLE posting AS
            SELECT unnest(string_split(phrase, ' ')) AS word, rowid::UINTEGER AS rank FROM by_length;
            CREATE TABLE word AS SELECT DISTINCT word FROM posting ORDER BY word;
            CREATE OR REPLACE TABLE posting AS
            SELECT DISTINCT word.rowid::UINTEGER AS word, rank FROM posting JOIN word USING (word) ORDER BY 1, 2""")
        self._out.array("titles_by_length", "I", "by_length", "alias")
        self._out.lexicon("title_words", "word", "word")
        self._out.lists("postings", "posting", "word", "rank")
        self._staging.drop("by_length", "posting", "word")

    def ngrams(self) -> None:
        keyed = self._staging.keyed("ngrams", "ngram")
        totals = "SELECT lang, coalesce(sum(count) FILTER (NOT contains(ngram, ' ')), 0) FROM ngrams GROUP BY ALL"
        self.tokens = dict(sorted(self._staging.rows(totals)))
        for lang in self.languages:
            self._run(f"""
                CREATE OR REPLACE TABLE ngram AS
                SELECT phrase, capped(sum(count)) AS a, capped(sum("inner")) AS b, capped(sum(capitalised)) AS c,
                       capped(sum(upper)) AS d
                FROM {keyed} WHERE lang = '{lang}' GROUP BY phrase ORDER BY phrase;
                CREATE OR REPLACE TABLE accented AS
                SELECT phrase, string_agg(ngram || ' ' || count, ' ' ORDER BY count DESC, ngram) AS spellings
                FROM (SELECT phrase, ngram, sum(count) AS count FROM {keyed}
                      WHERE lang = '{lang}' AND NOT contains(ngram, ' ') AND regexp_full_match(ngram, '[\\pL\\pM]+')
                      GROUP BY phrase, ngram QUALIFY bool_or(ngram <> phrase) OVER (PARTITION BY phrase))
                GROUP BY phrase ORDER BY phrase""")
            self._out.lexicon(f"{lang}.ngrams", "ngram", "phrase")
            self._out.array(f"{lang}.ngrams.counts", "I", "ngram", "a", "b", "c", "d")
            self._out.lexicon(f"{lang}.accented", "accented", "phrase")
            self._out.texts(f"{lang}.spellings", "accented", "spellings")
            self.kept += self._staging.size("ngram")
            self._link_probability(lang)

    def _link_probability(self, lang: str) -> None:
        share = self._staging.sample_shares.get(lang, 1.0)
        self._run(f"""
            CREATE OR REPLACE TABLE chance AS
            SELECT phrase, sum(coalesce(links, 0)) / sum(occurrences) AS chance FROM names
            WHERE lang = '{lang}' AND occurrences > 0 GROUP BY phrase
            UNION ALL
            SELECT phrase, coalesce(links, 0) * {share} / a FROM ngram LEFT JOIN (
                SELECT phrase, sum(count) AS links FROM linked WHERE lang = '{lang}' GROUP BY phrase
            ) USING (phrase) WHERE {lang in self._staging.sample_shares}""")
        if self._staging.size("chance"):
            self._run("""
                CREATE OR REPLACE TABLE chance AS SELECT least(1, coalesce(chance, -1))::FLOAT AS chance
                FROM alias LEFT JOIN chance USING (phrase) ORDER BY alias.rowid""")
            self._out.array(f"{lang}.link_probability", "f", "chance", "chance")

    def _resolved(self, table: str, source: str, columns: str, join: str = "") -> None:
        self._run(f"CREATE TABLE {table} AS SELECT {columns} FROM {source} JOIN reference r ON r.name = key {join}")
        self.unresolved += self._staging.size(source) - self._staging.size(table)
        self._staging.drop(source)

    def _gather_meanings(self) -> None:
        """Make `meaning`: a row for each reason why a text may mean an entity. A row without one marks it ambiguous."""
        self._run(f"""
            CREATE TABLE named AS
            SELECT title_of(unscoped(name)) AS text, lang_of(unscoped(name)) AS lang, id, is_title, type
            FROM reference JOIN entity e ON id = e.rowid WHERE is_title OR unscoped(name) <> key;
            CREATE TABLE meaning AS
            SELECT text, lang, id, if(is_title, {Kind.TITLE.value}, {Kind.REDIRECT.value}) AS kinds, 0::BIGINT AS count
            FROM named;
            INSERT INTO meaning
            SELECT bare(text), lang, id, {Kind.SHORT_TITLE.value}, 0 FROM named
            WHERE NOT is_title AND suffix(text, ')');
            INSERT INTO meaning SELECT alias, lang, id, {Kind.ANCHOR.value}, count FROM anchor;
            INSERT INTO meaning
            SELECT DISTINCT bare(title_of(title)), lang_of(title), unnest([id, NULL]), {Kind.DISAMBIGUATION.value}, 0
            FROM disambiguations LEFT JOIN reference ON name = target;
            CREATE OR REPLACE TABLE named AS FROM named WHERE is_title AND contains(text, ' ');
            DROP TABLE anchor; DROP TABLE disambiguations; DROP TABLE reference""")
        self._staging.add("meaning", self._derived_meanings())
        self._staging.drop("named")

    def _derived_meanings(self) -> Iterator[str]:
        types = (None, *TYPES)
        for batch in self._staging.batches("named", "text", "lang", "id", "coalesce(type, 0)"):
            for title, lang, number, code in zip(*(column.tolist() for column in batch), strict=True):
                for alias, kind in derived_aliases(title, types[code]).items():
                    if len(alias) > 1:
                        yield f"{alias}\t{lang}\t{number}\t{kind:d}\t0"
