"""Turkish articles, joined to the English ones where the samples say which they are."""

from collections import defaultdict
from pathlib import Path

from benchmarks.shared_tables.english import Article, English
from benchmarks.shared_tables.source import Source, write
from benchmarks.shared_tables.types import TURKISH_NER
from engine.knowledge.keys import alias_key
from engine.text.casing import capitalise, lower


def add_turkish(source: Source, english: English, out: Path) -> None:
    """Adds articles and aliases to `english`, and writes the tables that are Turkish alone."""
    types = {name: TURKISH_NER[kind] for name, kind, _ in source.rows("tr/types_wiki_ner") if kind in TURKISH_NER}
    ngrams = [row for table in ("tr/ngrams_wiki", "tr/ngrams_news") for row in source.rows(table)]
    capitalised = {ngram: int(capitals) for ngram, _, inner, capitals, _ in ngrams if 2 * int(capitals) > int(inner)}
    common = {row[0] for row in ngrams} - capitalised.keys()
    by_key: dict[str, Article] = {}
    titles = []

    def add(title: str, english_title: str, estimate: float) -> Article:
        article = english.find(english_title)
        # Names are often spelt alike in both languages.
        if not article and (" " in title or lower(title, "tr") in capitalised):
            named = [*english.by_turkish_name.get(title, ()), *filter(None, [english.find(title)])]
            article = max(named, key=lambda article: article.popularity, default=None)
        if article and article.title in english.articles:
            titles.append((article.title, "tr", title))
        else:
            key = f"tr:{title}"
            article = english.articles.setdefault(key, Article(key, types.get(title, "")))
        article.estimates.append(estimate + 3 * capitalised.get(lower(title, "tr"), 0) * (" " in title))
        return by_key.setdefault(alias_key(title), article)

    for title, english_title, languages in source.rows("tr/titles_ranked"):
        if english_title != "Main Page" and "(anlam ayrımı)" not in title:
            add(title, english_title, 8 * int(languages) ** 1.5)
    for title, rank in source.rows("tr/pagerank_top"):
        if alias_key(title) not in by_key:
            add(title, "", 20 * float(rank))
    pages = defaultdict(list)
    for page, name, links, _ in source.rows("tr/page_aliases"):
        if len(name) > 1:
            pages[page].append((name, int(links)))
    for names in pages.values():
        article = next((by_key[key] for name, _ in names if (key := alias_key(name)) in by_key), None)
        if article is None:
            # The page's own title was not recorded; its commonest name stands in.
            name = names[0][0]
            words = name.split() if name in capitalised or (" " in name and name not in common) else [name]
            article = add(" ".join(capitalise(word, "tr") for word in words), "", 10 + 5 * names[0][1])
        english.aliases += [(name, article, "tr", 5 * links, 0.1) for name, links in names]

    write(out / "titles.tsv", "key lang title", titles)
    write(out / "names.tr.tsv", "name lang type", ((name, "tr", kind) for name, kind in types.items()))
    write(out / "ngrams.tr.tsv", "ngram count inner capitalised upper lang", ((*row, "tr") for row in ngrams))
