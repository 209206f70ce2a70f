"""The folder in which the training stages leave their results for each other."""

import json
import lzma
import os
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch

from training.tagger.tables import Title

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SCALE = float(os.environ.get("SCALE", "1"))
"""Multiplies the amount of text. A tiny value tries the whole recipe out on a laptop."""

Item = TypeVar("Item")


def batched(items: list[Item], size: int) -> list[list[Item]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def scaled(count: int) -> int:
    return max(8, round(count * SCALE))


def mixed_precision() -> Any:
    return torch.autocast(DEVICE, torch.bfloat16)


class Workspace:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        torch.manual_seed(0)
        torch.set_float32_matmul_precision("high")
        # cuDNN plans anew for every shape, and here nearly every step has a new one.
        torch.backends.cuda.enable_cudnn_sdp(False)

    @cached_property
    def sources(self) -> dict[str, Any]:
        """What `prepare.py` gathered, thinned out for a trial run."""
        sources = json.loads(lzma.decompress((self.folder / "sources.json.xz").read_bytes()))
        return {name: items[:: max(1, round(0.25 / SCALE))] for name, items in sources.items()}

    def titles(self, lang: str) -> list[Title]:
        return [Title(*row) for row in self.sources[f"titles-{lang}"]]

    def model(self, name: str) -> str:
        """A copy under `models/`, for a machine without a network; otherwise the name on the model hub."""
        copy = self.folder / "models" / name.partition("/")[2]
        return str(copy) if copy.exists() else name

    def save(self, name: str, value: Any) -> None:
        torch.save(value, self.folder / f"{name}.pt", pickle_protocol=5)

    def load(self, name: str) -> Any:
        return torch.load(self.folder / f"{name}.pt", weights_only=False)
