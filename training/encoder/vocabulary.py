"""The tokenisers, with the multilingual one cut down to what Turkish and the commonest foreign words need."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from engine.text.casing import capitalise, fold, lower
from training.encoder.texts import posts
from training.tagger.tables import rows

PIECES = 34_000
COMMONEST = 6_000
"""Pieces kept whatever their language. The vocabulary is in order of frequency, after the special tokens."""
CHARACTERS = 1_500
_TURKISH_LETTERS = frozenset("ıİşŞğĞ")
_TURKISH_WORD = re.compile("[a-zçğıöşü]+")


def published(model: str) -> dict[str, Any]:
    tokeniser = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text(encoding="utf-8"))
    # Without added tokens, a text that spells `[SEP]` or `<s>` is only text.
    return dict(tokeniser, truncation=None, padding=None, added_tokens=[])


def _words(shared: Path) -> tuple[Counter[str], Counter[str]]:
    turkish = Counter(word for text in posts(shared, "entities/trwikiner.train") for word in text.split())
    for table in ("titles_ranked", "category_names", "link_texts", "lexicon"):
        turkish.update(word for row in rows(shared, f"tr/{table}") for word in row[0].split())
    for word, count in list(turkish.items()):
        turkish[capitalise(word, "tr")] += count // 2
    english = Counter(word for row in rows(shared, "en/pageviews_typed") for word in f"{row[0]} {row[4]}".split())
    for source in ("entities/btc.train", "entities/wnut17.train"):
        english.update(word for text in posts(shared, source) for word in text.split() if word.isalpha())
    return turkish, english


def pruned(tokeniser: dict[str, Any], shared: Path) -> tuple[dict[str, Any], list[int]]:
    """The smaller tokeniser, and the former number of each piece that it keeps."""
    whole = Tokenizer.from_str(json.dumps(tokeniser))
    pieces = tokeniser["model"]["vocab"]
    uses: Counter[int] = Counter()
    for words, weight in zip(_words(shared), (2, 1), strict=True):
        for word, count in words.items():
            for piece in whole.encode(word, add_special_tokens=False).ids:
                uses[piece] += weight * count
    kept = set(range(COMMONEST))
    kept.update([at for at, (piece, _) in enumerate(pieces) if len(piece) == 1][:CHARACTERS])
    # Azerbaijani shares these letters, but not its schwa.
    kept.update(at for at, (piece, _) in enumerate(pieces) if _TURKISH_LETTERS & set(piece) and "ə" not in piece)
    kept.update([piece for piece, _ in uses.most_common() if piece not in kept][: PIECES - len(kept)])
    order = sorted(kept)
    return tokeniser | {"model": tokeniser["model"] | {"vocab": [pieces[at] for at in order]}}, order


def spellings(shared: Path) -> list[str]:
    """Turkish words that are the commonest reading of their ASCII spelling, and differ from it."""
    counts = Counter(word for text in posts(shared, "entities/trwikiner.train") for word in lower(text, "tr").split())
    for table in ("titles_ranked", "category_names", "link_texts", "lexicon"):
        counts.update(word for row in rows(shared, f"tr/{table}") for word in lower(row[0], "tr").split())
    commonest: dict[str, str] = {}
    for word, count in counts.most_common():
        # Shorter ones would catch abbreviations.
        if count > 1 and len(word) > 3 and _TURKISH_WORD.fullmatch(word):
            commonest.setdefault(fold(word), word)
    return sorted(word for word in commonest.values() if not word.isascii())
