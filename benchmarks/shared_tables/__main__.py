"""python -m benchmarks.shared_tables SRC OUT [--simple]"""

import gc
import shutil
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.shared_tables.english import English
from benchmarks.shared_tables.source import Source, write
from benchmarks.shared_tables.turkish import add_turkish


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    out: Path,
    simple: Annotated[bool, typer.Option(help="Keep only the articles of Simple English Wikipedia.")] = False,
) -> None:
    """Convert the development data in FOLDER to tables in OUT."""
    gc.disable()
    out.mkdir(parents=True, exist_ok=True)
    source = Source(folder)
    english = English(source)
    if not simple:
        add_turkish(source, english, out)
        write(out / "names.tsv", "name type", english.names)
    kept = english.simple & english.articles.keys() if simple else english.articles.keys()
    articles = (article for article in english.articles.values() if article.title in kept)
    write(
        out / "entities.tsv",
        "key type popularity description",
        ((article.title, article.type, round(article.popularity, 1), article.description) for article in articles),
    )
    write(
        out / "aliases.tsv",
        "alias key lang count",
        (
            (alias, article.title, lang, max(1, links + round(share * article.popularity)))
            for alias, article, lang, links, share in english.aliases
            if alias.strip() and article.title in kept
        ),
    )
    redirects = ((title, article.title) for title, article in english.redirects.items() if article.title in kept)
    write(out / "redirects.tsv", "title target", redirects)
    write(out / "disambiguations.tsv", "title", ((title,) for title in sorted(english.disambiguations)))
    write(out / "categories.tsv", "key category", (row for row in english.categories if row[0] in kept and row[1]))
    shutil.copyfile(source.path("en/ngrams"), out / "ngrams.en.tsv.xz")


if __name__ == "__main__":
    typer.run(main)
