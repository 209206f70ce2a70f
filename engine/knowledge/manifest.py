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

    def is_whole(self, folder: Path) -> bool:
        data = folder / self.data_folder
        return all((data / name).exists() and (data / name).stat().st_size == n for name, n in self.sizes.items())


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
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"The knowledge base in {folder} cannot be read ({error}).") from error
