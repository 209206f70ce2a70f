"""Finding damage before the files are mapped, because a damaged trie crashes the process that reads it.

A version's name is a checksum of all its files. Reading them takes a second or so for each gigabyte, so the verdict
is noted in the folder, and holds for as long as the file system says that no file has been touched.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from engine.errors import InputError
from engine.knowledge.manifest import DamagedError, Manifest, read_manifest

_NOTE = ".checked"
_verdicts: dict[str, bool] = {}
"""For folders that cannot be written."""


def content_checksum(data: Path, names: Iterable[str], languages: tuple[str, ...]) -> str:
    content = (name for name in names if not name.startswith("history."))
    return _checksum(data, content, msgspec.json.encode(languages))[:16]


def history_checksum(data: Path, names: Iterable[str]) -> str:
    return _checksum(data, (name for name in names if name.startswith("history.")))[:8]


def _checksum(data: Path, names: Iterable[str], start: bytes = b"") -> str:
    digest = hashlib.sha256(start)
    for name in sorted(names):
        with (data / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def file_state(folder: Path, manifest: Manifest) -> str:
    """Changes when a file is written to or replaced. Empty when one is missing."""
    data = str(folder / manifest.data_folder)
    try:
        # Every page asks, and joining paths would take longer than the system does.
        stats = [os.stat(f"{data}/{name}") for name in manifest.sizes]  # noqa: PTH116
    except OSError:
        return ""
    facts = [(one.st_ino, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in stats]
    return hashlib.sha256(msgspec.json.encode([manifest, facts])).hexdigest()


def is_whole(folder: Path, manifest: Manifest, read_again: bool = False) -> bool:
    """`read_again` also finds what a failing disk has changed unnoticed."""
    if not (state := file_state(folder, manifest)):
        return False
    if not read_again and (verdict := _noted(folder, state)) is not None:
        return verdict
    data = folder / manifest.data_folder
    try:
        found = content_checksum(data, manifest.sizes, manifest.languages), history_checksum(data, manifest.sizes)
    except OSError:
        return False
    note(folder, state, whole := found == (manifest.version, manifest.history))
    return whole


def is_damaged(folder: Path, read_again: bool = False) -> bool:
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        return isinstance(error, DamagedError)
    return manifest is not None and not is_whole(folder, manifest, read_again)


def note(folder: Path, state: str, whole: bool) -> None:
    _verdicts[state] = whole
    with suppress(OSError):
        (folder / _NOTE).write_bytes(msgspec.json.encode({state: whole}))


def _noted(folder: Path, state: str) -> bool | None:
    with suppress(OSError, msgspec.DecodeError, KeyError):
        return msgspec.json.decode((folder / _NOTE).read_bytes(), type=dict[str, bool])[state]
    return _verdicts.get(state)
