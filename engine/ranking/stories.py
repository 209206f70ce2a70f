"""When two posts tell one story: the same post, the same link, or nearly the same text."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from engine.interests.sparse import term_ids
from engine.knowledge.keys import alias_key
from engine.posts import Post
from engine.text.links import page_key

SKETCH_BYTES = 48
SAME_TEXT = 0.65
"""The share of words and word pairs that two texts must have in common."""
FEWEST_WORDS = 4

_URL = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_MULTIPLIERS = term_ids(f"sketch {place}" for place in range(SKETCH_BYTES)).astype(np.uint32) * 2 + 1
_TEXT = "text:"


def story_keys(post: Post) -> tuple[str, ...]:
    """Short strings to store with a sent card. Only `Stories` can compare them."""
    keys = [f"post:{post.original_id}"]
    if post.quote_of:
        keys.append(f"post:{post.quote_of.id}")
    urls = [post.url, *(link.url for link in post.links), *_URL.findall(post.text)]
    keys += [f"link:{page}" for page in map(_page, urls) if page]
    if len(words := alias_key(_URL.sub(" ", post.text)).split()) >= FEWEST_WORDS:
        keys.append(_TEXT + b64encode(_sketch(words)).decode())
    return tuple(dict.fromkeys(keys))


class Stories:
    """The stories told so far."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys: set[str] = set()
        self._sketches = np.zeros((0, SKETCH_BYTES), np.uint8)
        self.add(keys)

    def add(self, keys: Iterable[str]) -> None:
        new = set(keys)
        self._keys |= new
        self._sketches = np.concatenate([self._sketches, _sketches(new)])

    def has(self, keys: tuple[str, ...]) -> bool:
        return not self._keys.isdisjoint(keys) or any(
            ((self._sketches == sketch).sum(axis=1) >= SAME_TEXT * SKETCH_BYTES).any() for sketch in _sketches(keys)
        )


def _page(url: str) -> str:
    """A site's front page is no story."""
    page = page_key(url.rstrip(".,;:!?)]’”'"))
    return page[:200] if "/" in page or "?" in page else ""


def _sketch(words: list[str]) -> bytes:
    """MinHash: two sketches agree in about the share of words and pairs that their texts have in common."""
    shingles = term_ids([*words, *map(" ".join, pairwise(words))]).astype(np.uint32)
    return bytes(((shingles[:, None] * _MULTIPLIERS).min(axis=0) >> 8).astype(np.uint8))


def _sketches(keys: Iterable[str]) -> np.typing.NDArray[np.uint8]:
    joined = b64decode("".join([key[len(_TEXT) :] for key in keys if key.startswith(_TEXT)]))
    return np.frombuffer(joined, np.uint8).reshape(-1, SKETCH_BYTES)
