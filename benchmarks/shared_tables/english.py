"""One list of English articles from many samples, with aliases, types and an estimate of each one's in-links."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from benchmarks.shared_tables.source import Source
from benchmarks.shared_tables.types import FREEBASE
from engine.knowledge.classify import type_of_description
from engine.knowledge.keys import alias_key, alias_keys, bare_title

# The share of an article's links that are taken to use an alias for which the source has no count.
WIKIDATA_SHARE = 0.1
UNLIKE_SHARE = 0.005
CANDIDATE_SHARE = 0.02
REDIRECT_SHARE = 0.05
LINKS_PER_SAMPLED_PAGE = 4
_NOT_AN_ARTICLE = re.compile(r"#|Lists? of |Main Page$|(?:Category|File|Template|Wikipedia|Help|Special|Portal):|[a-z]")
_DISAMBIGUATES = re.compile(r"\b(?:may|can|could|might) (?:also )?(?:refer to|mean)\b")
_DEFINITION = re.compile(r" (?:is|was|are|were) (?:an?|the|one of the) (.+)")
_MINOR_WORDS = {"of", "the", "and", "in", "for", "de", "van", "von", "at", "on", "to", "a", "la", "da"}


@dataclass(slots=True)
class Article:
    title: str
    type: str = ""
    description: str = ""
    estimates: list[float] = field(default_factory=list)

    @property
    def popularity(self) -> float:
        """Each sample misses most articles, so the largest estimate counts most."""
        return 0.5 * max(self.estimates) + 0.5 * sum(self.estimates)


class English:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.articles: dict[str, Article] = {}
        self._by_key: dict[str, Article] = {}
        self.redirects: dict[str, Article] = {}
        self.disambiguations: set[str] = set()
        self.by_turkish_name: dict[str, list[Article]] = defaultdict(list)
        self.simple: set[str] = set()
        self.categories: list[tuple[str, str]] = []
        self.names: list[tuple[str, str]] = []
        # The alias, its article, its language, counted links, and a share of the article's links.
        self.aliases: list[tuple[str, Article, str, int, float]] = []

        rows = list(source.rows("en/redirects_lower"))
        self._targets = {key: target for key, (_, target) in zip(alias_keys([r[0] for r in rows]), rows, strict=True)}
        self._by_other_name: dict[str, Article | None] = {}
        self._titles = {title for (title,) in source.rows("en/titles_lower")}
        self._capitalised: dict[str, int] = {}
        self._common: set[str] = set()
        for ngram, _, inner, capitalised, _ in source.rows("en/ngrams"):
            if 2 * int(capitalised) > int(inner):
                self._capitalised[ngram] = int(capitalised)
            elif ngram in self._titles and 4 * int(capitalised) < int(inner):
                self._common.add(ngram)

        self._read_articles()
        self._read_wikidata()
        self._read_anchors()
        self._read_gazetteers()
        self._read_lower_case_titles()
        self._drop_disambiguation_pages()
        for article in self.articles.values():
            if not article.type and article.title.endswith(")"):
                article.type = _type(article.title[:-1].rpartition("(")[2])

    def find(self, title: str) -> Article | None:
        return self.articles.get(title) or self.redirects.get(title)

    def _add(self, title: str, estimate: float, kind: str = "", about: str = "", dated: bool = True) -> Article | None:
        """A `dated` title may have been renamed since, or may never have been more than a redirect."""
        if title.endswith(" (disambiguation)"):
            self.disambiguations.add(title.removesuffix(" (disambiguation)"))
            return None
        article = self.find(title)
        if article is None:
            key = alias_key(title)
            if not key or "\ufffd" in title or _NOT_AN_ARTICLE.match(title):
                return None
            article = self._successor(title, key) if dated or "." in title else None
            if article:
                self.redirects[title] = article
            else:
                article = self.articles[title] = Article(title, "Thing" if self._is_concept(title) else "")
                self._by_key.setdefault(key, article)
        article.estimates.append(estimate)
        article.type = article.type or kind
        article.description = article.description or about
        return article

    def _successor(self, title: str, key: str) -> Article | None:
        # Folding confuses single words: Apple is not APPLE.
        if " " not in key:
            return None
        if (same := self._by_key.get(key)) and same.title.endswith(")") == title.endswith(")"):
            return same
        return self._by_key.get(alias_key(self._targets[key])) if key in self._targets else None

    def _is_concept(self, title: str) -> bool:
        return title[1:] == title[1:].lower() and title.lower() in self._common

    def _read_articles(self) -> None:
        """Newest first, so that an article takes its latest title."""
        rows = self._source.rows
        for title, _, views, types, about, snapshot in sorted(rows("en/pageviews_typed"), key=lambda row: -int(row[5])):
            kind = _type(types.partition("|")[0]) or _type(about)
            self._add(title, min(int(views) / 150, 2500), kind, about, dated=snapshot < "2022")
        for title, _, topic, subtopic, detail in rows("en/vital_topics"):
            kind = {"People": "Person", "Geography": "Location"}.get(topic, "")
            if article := self._add(title, 500, kind, dated=False):
                self.categories += [(article.title, name) for name in dict.fromkeys((topic, subtopic, detail))]
        for title, sentence, characters in rows("en/simplewiki_leads"):
            if _DISAMBIGUATES.search(sentence):
                self.disambiguations.add(title)
                continue
            about = definition[1] if (definition := _DEFINITION.search(sentence)) else ""
            if article := self._add(title, min(20 + int(characters) / 30, 300), _type(about), about):
                self.simple.add(article.title)
        for title, languages in rows("en/titles_ranked"):
            self._add(title, 8 * int(languages) ** 1.5)
        for title, _, links, _, kind, _ in rows("en/inlinks_2014"):
            self._add(title, int(links), {"PER": "Person", "ORG": "Organization", "GPE": "Location"}.get(kind, ""))
        for name, _, _, views, occupation, *_ in rows("en/people_pantheon"):
            self._add(name, int(views) / 5000, "Person", occupation)

    def _add_visited(self, title: str, estimate: float, is_redirect: bool = False) -> None:
        """Links and page views lead to redirects as often as to articles."""
        if not self.find(title):
            key = alias_key(title)
            target = self._by_other_name.get(title) or self._successor(title, key)
            if not target and key in self._targets and key not in self._by_key:
                target = self._by_key.get(alias_key(self._targets[key]))
            if target:
                self.redirects[title] = target
            elif is_redirect:
                return
        self._add(title, estimate)

    def _read_anchors(self) -> None:
        for title, views, _ in self._source.rows("en/pageviews_2012"):
            self._add_visited(title, 2 * math.sqrt(int(views)))
        anchors = list(self._source.rows("en/anchors_sample"))
        pages: Counter[str] = Counter()
        for _, target, _, count, _ in anchors:
            pages[target] += int(count)
        redirects = {row[1] for row in anchors if row[4] == "1"}
        for target, linking in pages.items():
            self._add_visited(target, 15 * linking, target in redirects)
        for anchor, target, _, count, _ in anchors:
            if article := self.find(target):
                self.aliases.append((anchor, article, "en", LINKS_PER_SAMPLED_PAGE * int(count), 0))
        for mention, title, _ in self._source.rows("en/candidates_2014"):
            if article := self.find(title):
                # These lists hold anything that the name has ever been linked to.
                share = CANDIDATE_SHARE if mention.lower() in title.lower() or mention.isupper() else UNLIKE_SHARE
                self.aliases.append((mention, article, "en", round(share * min(article.popularity, 8000)), 0))

    def _read_wikidata(self) -> None:
        rows = list(self._source.rows("wikidata_entities"))
        claimed = {row[1] for row in rows}
        for _, title, _, labels, english, turkish in rows:
            names = english.split("|")
            kind = next(filter(None, map(_type, labels.split("|"))), "")
            title = title or self._title_among(names, kind, claimed)
            claimed.add(title)
            about = ", ".join(label for label in labels.split("|")[:3] if label != "human")
            if article := self._add(title, 15 + 5 * len(names), kind, about):
                article.type = kind or article.type
                for name in names:
                    # A country code such as MK is rarely written for the country.
                    is_code = len(name) <= 2 and article.type == "Location" and name not in _initials(article.title)
                    self.aliases.append((name, article, "en", 1, 0 if is_code else WIKIDATA_SHARE))
                    self._by_other_name[name] = None if name in self._by_other_name else article
                for name in turkish.split("|"):
                    self.by_turkish_name[name].append(article)
                self.aliases += [(name, article, "tr", 0, WIKIDATA_SHARE) for name in turkish.split("|")]

    def _title_among(self, names: list[str], kind: str, claimed: set[str]) -> str:
        """Most rows lack a title: it is whichever of their names is an article that no better-known row has taken."""
        free = [name for name in names if name not in claimed]
        known = [a for name in free if (a := self.find(name)) and a.title not in claimed and a.type in ("", kind)]
        if known:
            return max(known, key=lambda article: article.popularity).title
        return next((name for name in free if " " in name and not self.find(name) and self._is_title(name)), "")

    def _is_title(self, name: str) -> bool:
        return name.lower() in self._titles and alias_key(name) not in self._targets

    def _read_gazetteers(self) -> None:
        for key, (name, written_kind, is_redirect) in self._source.keyed("en/types_org_loc"):
            kind = "Location" if written_kind == "location" else "Organization"
            if article := self.find(name):
                article.type = article.type or kind
            elif not (is_redirect or key in self._by_key) and (kind == "Organization" or key in self._capitalised):
                self._add(name, 5, kind)
        for name, _, population, _ in self._source.rows("places_geonames"):
            if (article := self.find(name)) and not article.type:
                article.type = "Location"
            if int(population) >= 15_000:
                self.names.append((name, "Location"))
        for key, (name, group) in self._source.keyed("en/types_freebase"):
            kind = FREEBASE.get(group) or FREEBASE[group.partition(".")[0]]
            # Any phrase may be some film's name.
            if " " not in key or (group in ("film.film", "tv.tv_program") and key not in self._capitalised):
                continue
            if article := self._by_key.get(key):
                article.type = article.type or kind
            elif self._is_title(name) and key not in self._common:
                self._add(_title_case(name) if name.islower() else name, 5, kind)

    def _read_lower_case_titles(self) -> None:
        """These have lost their capitals, so only those that other tables show to be known names are taken."""
        redirects = defaultdict(list)
        for key, target in self._targets.items():
            redirects[target].append(key)
        estimates = {title: 3.0 * uses for title, uses in self._capitalised.items() if " " in title}
        estimates = {title: estimate for title, estimate in estimates.items() if title in self._titles}
        for (title,) in self._source.rows("en/popular_2022"):
            estimates[title] = estimates.get(title, 0) + 500
        wanted = list(estimates)
        wanted += [target for target, keys in redirects.items() if len(keys) > 2 and target not in estimates]
        for title, key in zip(wanted, alias_keys(wanted), strict=True):
            estimate = min(estimates.get(title, 5), 300)
            if article := self._by_key.get(key):
                article.estimates.append(estimates.get(title, 0) ** 0.9)
            elif key not in self._targets and title not in self._common:
                self._add(_title_case(title), estimate)
        for keys, target_key in zip(redirects.values(), alias_keys(list(redirects)), strict=True):
            if article := self._by_key.get(target_key):
                article.estimates.append(5 * len(keys))
                self.aliases += [(key, article, "en", 0, REDIRECT_SHARE) for key in keys if key not in self._by_key]

    def _drop_disambiguation_pages(self) -> None:
        """A bare title of which nothing is known, beside better-known qualified ones, only lists those."""
        qualified: dict[str, list[float]] = defaultdict(list)
        for article in self.articles.values():
            if article.title.endswith(")"):
                qualified[bare_title(article.title)].append(article.popularity)
        for title, bare in list(self.articles.items()):
            is_initials = len(title) <= 3 and title.isupper() and not bare.type
            if not bare.description and (is_initials or max(qualified.get(title, [0])) > bare.popularity):
                self.disambiguations.add(title)
                del self.articles[title]


def _type(description: str) -> str:
    return type_of_description(description) or ""


def _initials(title: str) -> str:
    return "".join(word[0] for word in title.split())


def _title_case(title: str) -> str:
    name, bracket, qualifier = title.partition(" (")
    words = [word if word in _MINOR_WORDS else word[:1].upper() + word[1:] for word in name.split()]
    name = " ".join(words)
    return name[:1].upper() + name[1:] + bracket + qualifier
