"""Run the shipped sentence encoder, which places English and Turkish texts in one space."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import chain
from math import ceil
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from marisa_trie import BytesTrie
from numpy.typing import NDArray
from tokenizers import Tokenizer

from engine.networks import open_network
from engine.text.casing import capitalise, fold

Floats = NDArray[np.float32]

MODEL = Path(__file__).parent / "model"
ENGLISH, MULTILINGUAL = "english", "multilingual"
MOST_TOKENS = 80
MOST_CHARACTERS = 1_000
"""More than `MOST_TOKENS` usually cover. Bounds the tokeniser's time."""
TEXTS_A_RUN = 16
"""A run reads the weights from memory once. More would gain little, and take more memory."""
_UNREAD = re.compile(r"(?:https?://|\bwww\.)\S+|[\ud800-\udfff]", re.IGNORECASE)


def readable(text: str) -> str:
    """The start of the text, without links. Empty if it has no letter or digit."""
    text = " ".join(_UNREAD.sub(" ", text).split())[:MOST_CHARACTERS]
    return text if any(map(str.isalnum, text)) else ""


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return np.divide(vectors, lengths)


def wordings(query: str, lang: str) -> list[str]:
    """The texts whose mean stands for a query. The multilingual network heeds case and accents; typists do not."""
    if not query or _network_for(lang, query) == ENGLISH:
        return [query]
    words = query.split()
    if lang == "tr":
        words = [_spelt(word) if word.isascii() else word for word in words]
    titled = " ".join(capitalise(word, lang) for word in words)
    return [" ".join(words), titled, f"{titled} ile ilgili haber"] if lang == "tr" else [query, titled]


def _spelt(word: str) -> str:
    found = _spellings().get(word.lower())
    return found[0].decode() if found else word


@cache
def _spellings() -> BytesTrie:
    """A dict of them would take 6 MB."""
    words = (MODEL / "spellings.txt").read_text(encoding="utf-8").split()
    return BytesTrie({fold(word): word.encode() for word in words}.items())


@cache
def _tokeniser(name: str) -> Tokenizer:
    return Tokenizer.from_file(str(MODEL / f"{name}.json"))


def load_tables() -> None:
    """Those that every encoder of this process, and of any forked from it, will share."""
    for name in (ENGLISH, MULTILINGUAL):
        _tokeniser(name)
    _spellings()


class Network:
    """Two pretrained encoders that share a tokeniser. They err differently, so together they beat a larger one."""

    def __init__(self, name: str) -> None:
        self._tokeniser = _tokeniser(name)
        self._unknown = self._tokeniser.token_to_id("[UNK]" if name == ENGLISH else "<unk>")
        self._session = open_network(MODEL / f"{name}.onnx", 1, is_fused=True)

    def read(self, texts: Sequence[str]) -> list[Floats | None]:
        """For each text, a unit vector from each encoder, or None if they know none of it.

        The graph keeps the texts apart: activations are quantised by their range, which another text would change.
        """
        known = {text: ids for text in texts if (ids := self._ids(text)) is not None}
        vectors = dict(zip(known, self._session.run(None, {"ids": [*known.values()]})[0] if known else (), strict=True))
        return list(map(vectors.get, texts))

    def _ids(self, text: str) -> NDArray[np.int64] | None:
        first, *pieces, last = self._tokeniser.encode(text).ids
        pieces = [piece for piece in pieces if piece != self._unknown][: MOST_TOKENS - 2]
        if not any(any(map(str.isalnum, self._tokeniser.id_to_token(piece) or "")) for piece in pieces):
            return None
        return np.array([first, *pieces, last], np.int64)


class _Text(NamedTuple):
    network: str
    wordings: list[str]


class Encoder:
    """Gives unit vectors times 127, as int8, and no bytes for a text with nothing to read.

    A text's vector does not depend on the texts beside it. Compare only vectors of one `version`.
    """

    def __init__(self, threads: int = 1) -> None:
        about = json.loads((MODEL / "about.json").read_text(encoding="utf-8"))
        self.version: str = about["version"]
        self.dimensions: int = about["dimensions"]
        self._threads, self._opening = threads, Lock()
        self._networks: dict[str, Network] = {}

    def encode(self, texts: Sequence[str], langs: Sequence[str]) -> list[bytes]:
        """For headlines and posts. Many at once are faster."""
        pairs = zip(map(readable, texts), map(_code, langs), strict=True)
        return self._encode([_Text(_network_for(lang, text), [text]) for text, lang in pairs], "texts")

    def encode_queries(self, texts: Sequence[str], langs: Sequence[str]) -> list[bytes]:
        """For typed interests, to be compared with the vectors of `encode`."""
        pairs = zip(map(readable, texts), map(_code, langs), strict=True)
        worded = ((wordings(text, lang), lang) for text, lang in pairs)
        return self._encode([_Text(_network_for(lang, each[0]), each) for each, lang in worded], "queries")

    def _encode(self, texts: Sequence[_Text], kind: str) -> list[bytes]:
        read = {
            name: self._read(name, [wording for one in texts if one.network == name for wording in one.wordings])
            for name in {one.network for one in texts}
        }
        return [self._placed(list(map(read[one.network].get, one.wordings)), one.network, kind) for one in texts]

    def _read(self, name: str, texts: Sequence[str]) -> dict[str, Floats | None]:
        """Each thread takes whole texts, since one is too small to divide."""
        if not (texts := list(filter(None, texts))):
            return {}
        with self._opening:
            if name not in self._networks:
                self._networks[name] = Network(name)
        count = min(len(texts), self._threads * ceil(len(texts) / self._threads / TEXTS_A_RUN))
        runs = [texts[start::count] for start in range(count)]
        with ThreadPoolExecutor(self._threads) as pool:
            each = pool.map if self._threads > 1 and count > 1 else map
            return dict(zip(chain(*runs), chain(*each(self._networks[name].read, runs)), strict=True))

    def _placed(self, readings: Sequence[Floats | None], name: str, kind: str) -> bytes:
        if readings[0] is None:
            return b""
        centred = unit(np.mean([each for each in readings if each is not None], 0) - self._space[f"{name}_{kind}"])
        # Unlike a matrix product, this starts no threads.
        vector = np.einsum("i,ij->j", centred.ravel(), self._space[f"{name}_axes"])
        if kind == "queries":
            vector *= self._space["query_weights"]
        return (127 * unit(vector)).round().astype(np.int8).tobytes()

    @cached_property
    def _space(self) -> dict[str, Floats]:
        with np.load(MODEL / "space.npz") as parts:
            return {name: parts[name].astype(np.float32) for name in parts}


def _code(lang: str) -> str:
    return lang.replace("_", "-").partition("-")[0].lower()


def _network_for(lang: str, text: str) -> str:
    """Text too short for its language to be known is mostly names, which the English network knows best."""
    return ENGLISH if lang == "en" or (lang in ("", "und") and text.isascii()) else MULTILINGUAL
