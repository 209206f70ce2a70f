"""Adding a version to a knowledge base folder, so that readers see all of the old one or all of the new."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from engine.errors import InputError
from engine.knowledge.manifest import FILE_NAME, Manifest

_SCRATCH = ".unfinished"
_DATA_FOLDERS = "data-" + "[0-9a-f]" * 16


@contextmanager
def scratch_space(folder: Path) -> Iterator[Path]:
    """The sole right to write to the folder, and room in it to work. What a killed writer left is cleared."""
    scratch = folder / _SCRATCH
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", blocking=False):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except Timeout as error:
        raise InputError(f"Another process is writing the knowledge base in {folder}.") from error
    except OSError as error:
        raise InputError(f"The knowledge base in {folder} cannot be written ({error}).") from error


def publish(data: Path, manifest: Manifest, folder: Path) -> Manifest:
    """Make the files in `data`, which lies in the folder's scratch space, the version that it serves."""
    digest, sizes = hashlib.sha256(msgspec.json.encode(manifest.languages)), {}
    for path in sorted(data.iterdir()):
        sizes[path.name] = path.stat().st_size
        with path.open("r+b") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
            os.fsync(file.fileno())
    manifest = msgspec.structs.replace(manifest, version=digest.hexdigest()[:16], sizes=sizes)
    target = folder / manifest.data_folder
    target.mkdir(exist_ok=True)
    # File by file, because the same version may be there already: in use, or damaged.
    for name in sizes:
        (data / name).replace(target / name)
    replace_file(folder / FILE_NAME, msgspec.json.format(msgspec.json.encode(manifest)))
    # Processes that have an old version mapped keep reading it.
    for old in set(folder.glob(_DATA_FOLDERS)) - {target}:
        shutil.rmtree(old, ignore_errors=True)
    return manifest


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
