"""When two posts tell one story: the same post, the same link, nearly the same text, or the same meaning."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from engine.interests.sparse import Ints, Mask, term_ids
from engine.knowledge.keys import alias_key
from engine.posts import Post
from engine.ranking.calibration import chance, shipped_calibration
from engine.ranking.pool import Candidates
from engine.ranking.signals import Signals
from engine.text.links import page_key

SKETCH_BYTES = 48
SAME_TEXT = 0.65
"""The share of words and word pairs that two texts must have in common."""
FEWEST_WORDS = 4
SAME_EVENT, SURELY_SAME = 0.15, 0.4
"""The chance from which two posts are one event to a page, where a repeat costs more than a miss, and to a count."""
UNLIKE = 0.25
"""Below this cosine they never are."""
MANY_TELLERS = 3
POST = "post:"
"""With a post's id after it, the story key of that very post."""

_URL = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_MULTIPLIERS = term_ids(f"sketch {place}" for place in range(SKETCH_BYTES)).astype(np.uint32) * 2 + 1
_TEXT = "text:"


def story_keys(post: Post) -> tuple[str, ...]:
    """Short strings to store with a sent card. Only `Stories` can compare them."""
    keys = [POST + post.original_id]
    if post.quote_of:
        keys.append(POST + post.quote_of.id)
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


def pair_signals(candidates: Candidates, places: Ints) -> tuple[Mask, Signals]:
    """A row for each of these candidates: which of all are somewhat like it. And signals for each such pair."""
    cosines = candidates.centred.fine[places] @ candidates.centred.fine.T
    alike = cosines > UNLIKE
    rows, others = np.nonzero(alike)
    ones, contents = places[rows], candidates.contents
    words, names = (table.matrix[ones].multiply(table.matrix[others]) for table in (contents.words, contents.entities))
    is_multilingual = candidates.multilingual[ones] | candidates.multilingual[others]
    signals = {
        "cosine": 10 * cosines[alike],
        # One word is discounted, or two short titles would be alike by a name alone.
        "words": 10 * words.sum(axis=1) * (1 - 1 / np.maximum(np.diff(csr_array(words).indptr), 1)),
        "names": 2 * names.sum(axis=1),
        "one_writer": candidates.writers[ones] == candidates.writers[others],
        # The network for other languages puts posts on one subject nearer together.
        "multilingual": is_multilingual,
        "multilingual_cosine": 10 * cosines[alike] * is_multilingual,
    }
    return alike, {name: values.astype(np.float32) for name, values in signals.items()}


def same_event(candidates: Candidates, places: Ints, least: float = SAME_EVENT) -> Mask:
    """A row for each of these candidates: which of all tell what it does."""
    alike, signals = pair_signals(candidates, places)
    alike[alike] = chance(signals, shipped_calibration().same_event) >= least
    return alike


def tellers(candidates: Candidates, places: Ints) -> list[int]:
    """How many feeds tell what each of these candidates does, its own writer included."""
    rows = zip(places, same_event(candidates, places, SURELY_SAME) & candidates.from_feed, strict=True)
    return [len({candidates.writers[place], *candidates.writers[row]}) for place, row in rows]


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
