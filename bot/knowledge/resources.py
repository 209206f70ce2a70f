"""Whether this machine has the disk and memory for a build, found out before it starts."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil
from rich.filesize import decimal

from engine.errors import InputError
from engine.knowledge.dumps.builder import unpacked_size

DISK_PER_XML_BYTE = 0.6
"""Scratch files and the result together."""
LEAST_MEMORY, MEMORY_PER_XML_BYTE, MOST_MEMORY = 300e6, 0.55, 1.8e9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_room(folder: Path, sizes: Mapping[str, int], to_download: int = 0) -> None:
    """`sizes` has the dump files by name."""
    xml = unpacked_size({name: size for name, size in sizes.items() if ".sql" not in name})
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    disk, free = int(to_download + DISK_PER_XML_BYTE * xml), shutil.disk_usage(existing).free
    if disk > free:
        raise InputError(f"The build needs about {decimal(disk)} of disk in {folder}, which has {decimal(free)} free.")
    memory, free = int(min(MOST_MEMORY, LEAST_MEMORY + MEMORY_PER_XML_BYTE * xml)), psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    if memory > free:
        raise InputError(f"The build needs about {decimal(memory)} of memory, and {decimal(free)} is available.")
