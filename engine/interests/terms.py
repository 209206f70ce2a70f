"""The terms of posts: their words, entities and meaning, and the accounts that they engage with."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from engine.annotations import AnnotatedPost
from engine.interests.sparse import Sparse, count_terms, hash_terms, term_ids
from engine.posts import Post
from engine.text.casing import fold
from engine.text.function_words import FUNCTION_WORDS

# A link counts as its site. Hashtags and handles keep their sign.
_WORD = re.compile(r"https?://(?:www\.)?([\w.-]+)\S*|([@#]?\w\w+)")
_FILLER = frozenset({"ll", "re", "ve", "don", "didn", "doesn", "isn"}).union(*FUNCTION_WORDS.values())
MOST_CHARACTERS = 4_000


def words(text: str) -> list[str]:
    """The folded words that say what a text is about."""
    return [site or word for site, word in _WORD.findall(fold(text[:MOST_CHARACTERS])) if word not in _FILLER]


@lru_cache(maxsize=8192)
def _word_ids(text: str) -> bytes:
    return hash_terms(" ".join(words(text)).encode().split()).tobytes()


def count_words(texts: Sequence[str]) -> Sparse:
    rows = [_word_ids(text) for text in texts]
    return count_terms(np.frombuffer(bytearray().join(rows), np.int32), [len(row) // 4 for row in rows])


def count_entities(items: Sequence[AnnotatedPost]) -> Sparse:
    rows = [item.annotation.mentions for item in items]
    return count_terms(term_ids([mention.key for row in rows for mention in row]), map(len, rows))


def stack_vectors(vectors: Sequence[bytes], width: int = 0) -> NDArray[np.int8]:
    """A row per vector. Missing ones, and any of another width than the given or commonest, are zero."""
    width = width or next((size for size, _ in Counter(map(len, vectors)).most_common(2) if size), 0)
    blank = bytes(width)
    joined = b"".join([vector if len(vector) == width else blank for vector in vectors])
    return np.frombuffer(joined, np.int8).reshape(len(vectors), width)


def shared_account(post: Post) -> str | None:
    """Whose post this one passes on, by repost or quote."""
    source = post.repost_of or post.quote_of
    return source.author.key if source else None


def addressed_accounts(post: Post) -> list[str]:
    """Whom the words mention or answer, each once."""
    keys = [account.key for account in post.mentioned]
    if post.reply_to:
        keys.append(post.reply_to.author.key)
    return list(dict.fromkeys(keys)) if len(keys) > 1 else keys
