"""The one small file that says which version a knowledge base folder serves. Replacing it swaps versions."""

from pathlib import Path

import msgspec

from engine.errors import InputError

FORMAT = 1
FILE_NAME = "knowledge.json"
HISTORY_FILE = "history.parquet"


class Manifest(msgspec.Struct, frozen=True):
    format: int = FORMAT
    version: str = ""
    """A hash of the content, so machines that built from the same dumps agree on it."""
    history: str = ""
    """A hash of the files that depend on what this folder held before."""
    languages: tuple[str, ...] = ()
    tokens: dict[str, int] = {}
    """Per language, the words that the n-grams were counted over."""
    top_popularity: float = 0.0
    sources: dict[str, str] = {}
    """The date of each Wikipedia's dump that was downloaded. Empty when made from the operator's files."""
    automatic: bool = False
    """It follows QUARTILE_WIKIS, so a change to that may replace it."""
    sizes: dict[str, int] = {}

    @property
    def data_folder(self) -> str:
        return f"data-{self.version}{self.history}"


class DamagedError(InputError):
    def __init__(self, folder: Path, cause: object) -> None:
        remedy = "make it again with `quartile knowledge build` or `import`"
        super().__init__(f"The knowledge base in {folder} is damaged ({cause}): {remedy}.")


class _AnyFormat(msgspec.Struct):
    format: int


def read_manifest(folder: Path) -> Manifest | None:
    try:
        content = (folder / FILE_NAME).read_bytes()
        if msgspec.json.decode(content, type=_AnyFormat).format > FORMAT:
            raise InputError(f"The knowledge base in {folder} was made by a newer Quartile: upgrade this one.")
        return msgspec.json.decode(content, type=Manifest)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(folder, f"{FILE_NAME}: {error}") from error
    except OSError as error:
        raise InputError(f"The knowledge base in {folder} cannot be read ({error}).") from error
