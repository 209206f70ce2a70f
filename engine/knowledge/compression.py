"""Reading files that are compressed as their names say."""

import gzip
import lzma
import zlib
from pathlib import Path
from typing import IO, cast

# The bzip2 library raises the last two.
READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error, RuntimeError, ValueError)


def decompressing(raw: IO[bytes], file: Path) -> IO[bytes]:
    match file.suffix.lower():
        case ".gz":
            return cast(IO[bytes], gzip.open(raw))
        case ".xz":
            return lzma.open(raw)
        case ".bz2":
            # The standard library's decoder is several times slower, and would take a third of a build.
            import indexed_bzip2

            return cast(IO[bytes], indexed_bzip2.open(raw, parallelization=1))
    return raw
