"""`quartile knowledge`: make, refresh and query the knowledge base."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import knowledge_folder, load_settings
from bot.cli.output import print_json, progress
from engine.errors import InputError

if TYPE_CHECKING:
    from bot.knowledge.wikimedia import Dump
    from engine.knowledge.writer import Summary

commands = typer.Typer(help="Make, refresh and query the knowledge base.", no_args_is_help=True)

_FOLDER_HELP = "The knowledge base's folder. Default: QUARTILE_KNOWLEDGE, else in the home folder."
Out = Annotated[Path | None, typer.Option("--out", "--knowledge", metavar="DIR", help=_FOLDER_HELP)]
Folder = Annotated[Path | None, typer.Option("--knowledge", metavar="DIR", help=_FOLDER_HELP)]
Threads = Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all, up to four.")]


@commands.command()
def build(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="WIKI_OR_FILE...", help="Wikipedias to download, such as simplewiki, or dump files."),
    ],
    out: Out = None,
    threads: Threads = None,
) -> None:
    """Make the knowledge base from Wikipedia's dumps."""
    from bot.knowledge.wiki_names import wiki_name

    folder = knowledge_folder(out)
    named = {source: wiki_name(source) for source in sources if not Path(source).is_file()}
    files = [Path(source) for source in sources if not named.get(source)]
    if wikis := sorted(set(filter(None, named.values()))):
        from bot.knowledge.refresh import find_dumps

        dumps = find_dumps(load_settings(), wikis, datetime.now(UTC).date())
        _download_and_build(dumps, folder, threads, automatic=False, local=files)
    else:
        from bot.knowledge.local import build_files

        with _steps() as report:
            summary = build_files(files, folder, report, _cores(threads))
        _print_summary(summary, folder)


@commands.command()
def update(out: Out = None, threads: Threads = None) -> None:
    """Build again if there are newer dumps. The bot does this by itself."""
    from bot.knowledge.refresh import configured_wikis, may_replace, newer_dumps, readable_manifest

    folder, settings = knowledge_folder(out), load_settings()
    manifest, wikis = readable_manifest(folder), configured_wikis(settings)
    automatic = bool(wikis) and may_replace(manifest, wikis)
    if not automatic:
        if manifest is None:
            raise InputError(f"There is no knowledge base in {folder}, and QUARTILE_WIKIS is empty.")
        if not (wikis := sorted(manifest.sources)):
            raise InputError(f"The knowledge base in {folder} was made from your own files: build or import it again.")
    if dumps := newer_dumps(settings, wikis, folder, datetime.now(UTC).date()):
        _download_and_build(dumps, folder, threads, automatic)
    else:
        print(f"The knowledge base in {folder} is current.")


@commands.command("import")
def import_(
    tables: Annotated[Path, typer.Argument(help="A folder of TSV tables: see docs/knowledge.md.")],
    out: Out = None,
    threads: Threads = None,
) -> None:
    """Make the knowledge base from tables."""
    from engine.knowledge.tables import import_tables

    with _steps() as report:
        summary = import_tables(tables, knowledge_folder(out), report, _cores(threads))
    _print_summary(summary, knowledge_folder(out))
    if summary.unresolved:
        print(f"Left out {summary.unresolved:,} rows that refer to no entity.", file=sys.stderr)


@commands.command()
def lookup(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A name, in any case.")], knowledge: Folder = None
) -> None:
    """Print what a name may mean, best first, as JSON Lines."""
    from engine.knowledge.base import KnowledgeBase
    from engine.knowledge.keys import alias_key, wikipedia_url

    base, name = KnowledgeBase.open(knowledge_folder(knowledge)), " ".join(text)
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
                "url": None if base.is_only_own(entity.key) else wikipedia_url(entity.key),
            }
        )


@commands.command()
def add(
    key: Annotated[str, typer.Argument(metavar="NAME", help="A new entity's name, or the key of a known one.")],
    kind: Annotated[str, typer.Option("--type", help="Person, Location, Organization, Product, Event...")] = "",
    alias: Annotated[list[str] | None, typer.Option(help="Another name for it. May be repeated.")] = None,
    knowledge: Folder = None,
) -> None:
    """Add an entity or aliases of your own. They apply at once and outlast a refresh."""
    from engine.knowledge import own
    from engine.knowledge.base import KnowledgeBase
    from engine.knowledge.versions import edit_file

    folder = knowledge_folder(knowledge)
    key = KnowledgeBase.open(folder, missing_ok=True).key_as_typed(key)
    edit_file(folder / own.FILE_NAME, lambda: own.with_entity(folder, key, kind, alias or ()))
    print(f"Added {key} to {folder / own.FILE_NAME}.")


@commands.command()
def remove(key: Annotated[str, typer.Argument(metavar="NAME")], knowledge: Folder = None) -> None:
    """Take back what `add` said about an entity."""
    from engine.knowledge import own
    from engine.knowledge.versions import edit_file

    folder = knowledge_folder(knowledge)
    edit_file(folder / own.FILE_NAME, lambda: own.without_entity(folder, key))
    print(f"Removed {key} from {folder / own.FILE_NAME}.")


def _download_and_build(
    dumps: "list[Dump]", folder: Path, threads: int | None, automatic: bool, local: Sequence[Path] = ()
) -> None:
    from bot.knowledge.building import build_dumps
    from bot.knowledge.wikimedia import describe

    print(f"Downloading {describe(dumps)}.", file=sys.stderr)
    with _steps() as report:
        summary = build_dumps(load_settings(), dumps, folder, report, _cores(threads), automatic, local)
    _print_summary(summary, folder)


def _cores(given: int | None) -> int:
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
