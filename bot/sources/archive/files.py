"""Finds the few files of an X archive that are read, in a zip, a folder or alone. No other file is opened."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from engine.errors import InputError

MAX_BYTES = 512 * 2**20
"""Of the files read, unpacked: about 170,000 posts. Media and the rest of a zip do not count."""
MAX_UPLOADED_BYTES = 100 * 2**20
MAX_UPLOADED_VALUES = 2_000_000
"""An upload is read by a process that serves others too, and each value takes memory, however short it is."""
MAX_FILES = 200
MAX_RATIO = 100
"""Real exports shrink about twelvefold."""

_WANTED = re.compile(r"(tweets?|note-tweet|like|following|account)(-part\d+)?\.js", re.I)
_ASSIGNMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*window\.YTD\.(\w+)\.part\d+\s*=")
_LISTS = ("tweet", "tweets", "note_tweet", "like", "following", "account")
_HEAD_BYTES = 200
_NO_ARCHIVE = "This is not an X archive; use tweets.js or like.js from the archive's data folder."

DataFile = tuple[str, memoryview]
"""A file's usual name, and its JSON."""


def is_archive(path: Path) -> bool:
    """Whether a command-line argument is meant as an archive rather than as a handle such as `ada` or `node.js`."""
    try:
        if path.is_dir():
            return bool(_folder_files(path)) or len(path.parts) > 1
        return path.is_file() or path.suffix.lower() == ".zip" or bool(_WANTED.fullmatch(path.name))
    except (OSError, ValueError):
        return False


def data_files(source: bytes | Path) -> Iterator[DataFile]:
    try:
        if isinstance(source, bytes):
            yield from _with_few_values(_from_stream(io.BytesIO(source), MAX_UPLOADED_BYTES))
        elif source.is_dir():
            paths = _folder_files(source)
            _check_size([path.stat().st_size for path in paths], MAX_BYTES)
            yield from (_cut(path.read_bytes()) for path in paths)
        else:
            with source.open("rb") as stream:
                yield from _from_stream(stream, MAX_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or 'the archive'}: {error.strerror or error}.") from None


def _with_few_values(files: Iterator[DataFile]) -> Iterator[DataFile]:
    values = 0
    for name, content in files:
        values += sum(map(cast(bytes, content.obj).count, (b",", b"{", b"\\")))
        if values > MAX_UPLOADED_VALUES:
            raise InputError(f"The archive holds more than {MAX_UPLOADED_VALUES:,} values; use one part.")
        yield name, content


def _folder_files(folder: Path) -> list[Path]:
    for place in (folder, folder / "data"):
        if place.is_dir() and (paths := sorted(path for path in place.iterdir() if _WANTED.fullmatch(path.name))):
            return paths
    return []


def _from_stream(stream: IO[bytes], most: int) -> Iterator[DataFile]:
    head = stream.read(_HEAD_BYTES)
    if not head.startswith(b"PK"):
        _name_and_start(head)
        _check_size([stream.seek(0, io.SEEK_END)], most)
        stream.seek(0)
        yield _cut(stream.read())
        return
    try:
        with zipfile.ZipFile(stream) as bundle:
            members = [one for one in bundle.infolist() if _is_data_file(one.filename)]
            _check_size([one.file_size for one in members], most)
            for member in members:
                _check_packing(member)
            for member in members:
                with bundle.open(member) as unpacked:
                    # Asking for the declared size keeps a false one from unpacking more.
                    yield _cut(unpacked.read(member.file_size + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise InputError("The zip file is damaged or incomplete; download it again.") from None


def _is_data_file(name: str) -> bool:
    *folders, file = name.replace("\\", "/").split("/")
    return bool(_WANTED.fullmatch(file)) and (len(folders) < 2 or folders[-1].lower() == "data")


def _check_size(sizes: list[int], most: int) -> None:
    if not sizes:
        raise InputError(_NO_ARCHIVE)
    if sum(sizes) > most or len(sizes) > MAX_FILES:
        raise InputError(f"The archive's posts take more than {most >> 20} MB or {MAX_FILES} files; use one part.")


def _check_packing(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & 1:
        raise InputError("The zip file has a password; unpack it and use its tweets.js or like.js.")
    # zipfile cannot bound what the other methods unpack.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The zip file is packed in an unusual way; unpack it and use its tweets.js or like.js.")
    if member.file_size > max(2**20, MAX_RATIO * member.compress_size):
        raise InputError(f"The zip file unpacks to over {MAX_RATIO} times its size, which no X archive does.")


def _name_and_start(head: bytes) -> tuple[str, int]:
    found = _ASSIGNMENT.match(head)
    if not found:
        raise InputError(_NO_ARCHIVE)
    if (name := found[1].decode()) not in _LISTS:
        raise InputError("That file of the archive is never read; use tweets.js or like.js from its data folder.")
    return f"{name.replace('_', '-')}.js", found.end()


def _cut(content: bytes) -> DataFile:
    name, start = _name_and_start(content[:_HEAD_BYTES])
    tail = content[-_HEAD_BYTES:]
    return name, memoryview(content)[start : len(content) - len(tail) + len(tail.rstrip(b"; \t\r\n"))]
