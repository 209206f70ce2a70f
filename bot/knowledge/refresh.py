"""Whether the knowledge base should be built again, and from what."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from bot.knowledge.wiki_names import wiki_name
from bot.knowledge.wikimedia import Dump, connect, dump_month, find_dump
from bot.settings import Settings
from engine.errors import InputError
from engine.knowledge.checksums import is_whole
from engine.knowledge.manifest import DamagedError, Manifest, read_manifest


def configured_wikis(settings: Settings) -> list[str]:
    wikis = set()
    for text in settings.quartile_wikis:
        if (wiki := wiki_name(text)) is None:
            raise InputError(
                f"QUARTILE_WIKIS has {text!r}, which is no Wikipedia's name, such as simplewiki or trwiki."
            )
        wikis.add(wiki)
    return sorted(wikis)


def may_replace(manifest: Manifest | None, wikis: Sequence[str]) -> bool:
    """What the operator made is theirs, unless these wikis give all that it has."""
    return manifest is None or manifest.automatic or (bool(manifest.sources) and manifest.sources.keys() <= set(wikis))


def newer_dumps(settings: Settings, wikis: Sequence[str], folder: Path, today: date) -> list[Dump]:
    """The dumps to build from, or none when the folder is current. It asks the server only when it has to."""
    built = _built_from(folder)
    same_wikis = built.keys() == set(wikis)
    if same_wikis and min(built.values()) >= f"{dump_month(today):%Y%m%d}":
        return []
    dumps = find_dumps(settings, wikis, today)
    return [] if same_wikis and all(dump.date <= built[dump.wiki] for dump in dumps) else dumps


def find_dumps(settings: Settings, wikis: Sequence[str], today: date) -> list[Dump]:
    with connect(settings) as client:
        return [find_dump(client, wiki, today) for wiki in wikis]


def readable_manifest(folder: Path) -> Manifest | None:
    """A damaged one counts as none, since it leaves nothing to keep."""
    try:
        return read_manifest(folder)
    except DamagedError:
        return None


def _built_from(folder: Path) -> dict[str, str]:
    manifest = readable_manifest(folder)
    return manifest.sources if manifest and is_whole(folder, manifest) else {}
