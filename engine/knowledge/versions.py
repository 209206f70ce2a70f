"""Adding a version to a knowledge base folder, so that readers see all of the old one or all of the new."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from engine.errors import InputError
from engine.knowledge import checksums
from engine.knowledge.manifest import FILE_NAME, Manifest

_SCRATCH = ".unfinished"
_DATA_FOLDERS = "data-" + "[0-9a-f]" * 16 + "*"


class BusyError(InputError):
    """Another process is writing to the folder."""


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The right to write to the folder. It can be taken again while held, and ends with the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.resolve() / ".lock", blocking=False, is_singleton=True):
            yield
    except Timeout as error:
        raise BusyError(f"Another process is writing the knowledge base in {folder}.") from error
    except OSError as error:
        raise InputError(f"The knowledge base in {folder} cannot be written ({error}).") from error


@contextmanager
def scratch_space(folder: Path) -> Iterator[Path]:
    """Room in the folder for its sole writer to work. What a killed one left is cleared."""
    scratch = folder / _SCRATCH
    with sole_writer(folder):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def publish(data: Path, manifest: Manifest, folder: Path) -> Manifest:
    """Make the files in `data`, which lies in the folder's scratch space, the version that it serves."""
    sizes = {}
    for path in sorted(data.iterdir()):
        sizes[path.name] = path.stat().st_size
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    manifest = msgspec.structs.replace(
        manifest,
        version=checksums.content_checksum(data, sizes, manifest.languages),
        history=checksums.history_checksum(data, sizes),
        sizes=sizes,
    )
    target = folder / manifest.data_folder
    target.mkdir(exist_ok=True)
    # The same version may be there already: damaged, or in use, and Windows cannot replace a file that is mapped.
    if not checksums.is_whole(folder, manifest, read_again=True):
        for name in sizes:
            (data / name).replace(target / name)
    checksums.note(folder, checksums.file_state(folder, manifest), whole=True)
    _replace_file(folder / FILE_NAME, msgspec.json.format(msgspec.json.encode(manifest)))
    # Processes that have an old version mapped keep reading it.
    for old in set(folder.glob(_DATA_FOLDERS)) - {target}:
        shutil.rmtree(old, ignore_errors=True)
    return manifest


def edit_file(path: Path, edited: Callable[[], bytes]) -> None:
    """Replace a small file of the folder. It has a lock of its own, so that a long build does not hold it up."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            _replace_file(path, edited())
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from error


def _replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
