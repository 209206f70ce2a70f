"""Building a knowledge base from the dump server's files."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from bot.knowledge.download import bytes_held, download
from bot.knowledge.local import with_tables
from bot.knowledge.resources import check_room
from bot.knowledge.wikimedia import Dump, connect
from bot.settings import Settings
from engine.knowledge.dumps.builder import build
from engine.knowledge.manifest import Manifest
from engine.knowledge.staging import Report
from engine.knowledge.versions import sole_writer
from engine.knowledge.writer import Summary

_DOWNLOADS = ".downloads"


def build_dumps(
    settings: Settings,
    dumps: Sequence[Dump],
    out: Path,
    report: Report,
    threads: int,
    automatic: bool,
    local: Sequence[Path] = (),
) -> Summary:
    """Download and build. The downloads are kept until a build succeeds, so that another attempt can use them."""
    folder, local = out / _DOWNLOADS, with_tables(local)
    remotes = [file for dump in dumps for file in dump.files]
    sizes = {file.name: file.size for file in remotes} | {str(file): file.stat().st_size for file in local}
    with sole_writer(out):
        folder.mkdir(exist_ok=True)
        for old in folder.iterdir():
            if old.name not in sizes:
                old.unlink()
        check_room(out, sizes, sum(file.size - bytes_held(file, folder) for file in remotes))
        with connect(settings) as client:
            files = [download(client, file, folder, report) for file in remotes]
        # What came partly from local files cannot be made again from the server.
        origin = None if local else Manifest(sources={dump.wiki: dump.date for dump in dumps}, automatic=automatic)
        summary = build([*files, *local], out, report, threads, origin)
        shutil.rmtree(folder)
    return summary
