"""`quartile knowledge`: make, refresh and query the knowledge base."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.output import print_json, progress

if TYPE_CHECKING:
    from engine.knowledge.writer import Summary

commands = typer.Typer(help="Make, refresh and query the knowledge base.", no_args_is_help=True)

_FOLDER_HELP = "The knowledge base's folder. Default: QUARTILE_KNOWLEDGE, else in the home folder."
Out = Annotated[Path | None, typer.Option("--out", "--knowledge", metavar="DIR", help=_FOLDER_HELP)]
Folder = Annotated[Path | None, typer.Option("--knowledge", metavar="DIR", help=_FOLDER_HELP)]
Threads = Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all, up to four.")]


@commands.command("import")
def import_(
    tables: Annotated[Path, typer.Argument(help="A folder of TSV tables: see docs/knowledge.md.")],
    out: Out = None,
    threads: Threads = None,
) -> None:
    """Make the knowledge base from tables."""
    from engine.knowledge.tables import import_tables

    with _steps() as report:
        summary = import_tables(tables, _folder(out), report, _cores(threads))
    _print_summary(summary, _folder(out))
    if summary.unresolved:
        print(f"Left out {summary.unresolved:,} rows that refer to no entity.", file=sys.stderr)


@commands.command()
def lookup(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A name, in any case.")], knowledge: Folder = None
) -> None:
    """Print what a name may mean, best first, as JSON Lines."""
    from engine.knowledge.base import KnowledgeBase
    from engine.knowledge.keys import alias_key, wikipedia_url

    base, name = KnowledgeBase.open(_folder(knowledge)), " ".join(text)
    key = alias_key(name)
    # The name itself, else an entity key such as "tr:Ankara", else the titles that contain it.
    for keys in ([key], [alias_key(base.current_key(name))], base.titles_containing(key)):
        matches = [
            (alias.key, meaning) for alias in filter(None, map(base.alias, keys)) for meaning in alias.candidates
        ]
        if matches:
            break
    else:
        print(f"No entity is known as {name!r}.", file=sys.stderr)
    for alias, meaning in matches:
        entity = meaning.entity
        print_json(
            {
                "key": entity.key,
                "type": entity.type,
                "alias": alias,
                "as": [str(kind.name).lower() for kind in meaning.kinds],
                "links": meaning.count,
                "popularity": round(entity.popularity, 2),
                "titles": {lang: title for lang in base.languages if (title := base.title(entity.key, lang))},
                "description": base.description(entity.key),
                "categories": base.categories(entity.key)[:10],
                "url": wikipedia_url(entity.key),
            }
        )


def _folder(given: Path | None) -> Path:
    if given:
        return given
    from bot.settings import Settings

    return Settings.load().knowledge_folder


def _cores(given: int | None) -> int:
    import os

    return given or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()) or 1


@contextmanager
def _steps() -> Iterator[Callable[[str, float], None]]:
    """A bar for each step that is reported."""
    current, shown = "", 0
    advance: Callable[[int], None]
    with ExitStack() as bars:

        def report(step: str, done: float) -> None:
            nonlocal current, shown, advance
            if step != current:
                bars.close()
                current, shown, advance = step, 0, bars.enter_context(progress(step, 100))
            advance(int(100 * done) - shown)
            shown = int(100 * done)

        yield report


def _print_summary(summary: "Summary", folder: Path) -> None:
    print(
        f"{folder} now holds version {summary.version}: {summary.entities:,} entities, {summary.aliases:,} aliases"
        f" and {summary.ngrams:,} n-grams."
    )
