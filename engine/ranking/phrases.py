"""Finding a typed interest or a muted phrase in posts."""

import re
from typing import TYPE_CHECKING

import numpy as np

from engine.interests.sparse import Mask
from engine.knowledge.keys import alias_key
from engine.text.casing import fold

if TYPE_CHECKING:
    from engine.ranking.pool import Candidates

# Scripts that are written without spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_EMOJI = re.compile("[\U0001f000-\U0001faff]")
_JOINS = re.compile(r"['’](?<=\w.)(?!t\b)\w+|\.(?<=\w\w.)(?=\w\w)")


def searchable(text: str) -> str:
    """The text as `containing` reads it: twice where need be, to find `O'Brien` and `Node.js` as well as `NASA's`."""
    text = text if text.isascii() else _EMOJI.sub(" ", text)
    parted = _JOINS.sub(" ", text)
    return f" {alias_key(text)} " if parted == text else f" {alias_key(text)} | {alias_key(parted)} "


def containing(phrase: str, candidates: "Candidates") -> Mask:
    """Whole words in any case, also as a hashtag or possessive, in text, quotes, link titles and picture captions."""
    key = alias_key(_EMOJI.sub(" ", phrase))
    if not key:
        # Emoji and signs are not in the prepared texts.
        sign = fold(phrase).strip()
        items = map(candidates.pool.item, candidates.rows.tolist())
        return np.array([bool(sign) and sign in fold(item.post.content) for item in items], bool)
    if _UNSPACED.search(key):
        return np.array([key in text for text in candidates.texts], bool)
    spaced, joined = f" {key} ", f" {key.replace(' ', '')} "
    return np.array([spaced in text or joined in text for text in candidates.texts], bool)
