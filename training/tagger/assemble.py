# mypy: allow-untyped-decorators
"""Join the labelled shares, choose the vocabulary, and give each piece a first embedding from the teachers.

python -m training.tagger.assemble WORK
"""

import sys
from collections import Counter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoTokenizer

from engine.entities.tagger_input import PADDING, PIECES, SHAPE, UNKNOWN, Kind, Vocabulary, case_of, kind_of, parts_of
from engine.text.casing import fold
from training.tagger.meaning import ENCODERS, Encoder, Space, principal_axes
from training.tagger.student import MEANING, PIECE_WIDTH
from training.tagger.teacher import BASES, trained
from training.tagger.workspace import DEVICE, Workspace, batched

VOCABULARY = 110_000
SPECIAL = [PADDING, UNKNOWN, "[START]", "[LINE]", "[LINK]"]


def _choose(work: Workspace, spellings: list[str], counts: np.ndarray) -> dict[str, tuple[str, str]]:
    """Each piece, with its commonest spelling and the language in which that mostly occurs."""
    totals: Counter[str] = Counter()
    shown: dict[str, tuple[str, str]] = {}
    for at in np.argsort(-counts.sum(1)).tolist():
        word, (english, turkish) = spellings[at], counts[at].tolist()
        kind = kind_of(word)
        if kind in (Kind.WORD, Kind.SUFFIX, Kind.SYMBOL):
            (piece,) = parts_of(word, kind)
            totals[piece] += english + turkish
            shown.setdefault(piece, (word, "tr" if turkish > english else "en"))
    # Word parts and single letters, so that any word can be spelt.
    parts = [p for p in AutoTokenizer.from_pretrained(work.model(ENCODERS["en"])).get_vocab() if p.isascii()]
    parts = sorted(p for p in parts if p.startswith("##") or len(p) == 1)
    tokenizer = AutoTokenizer.from_pretrained(work.model(BASES["tr"]))
    turkish_words = [word for word, lang in shown.values() if lang == "tr"]
    used = Counter(p for row in tokenizer.backend_tokenizer.encode_batch(turkish_words) for p in row.tokens[1:-1])
    for part, count in used.items():
        if count >= 6 and part.lstrip("▁").isalpha():
            parts.append(fold(part[1:]) if part[0] == "▁" else f"##{fold(part)}")
            shown.setdefault(parts[-1], (part.lstrip("▁"), "tr"))
    common = [piece for piece, _ in totals.most_common() if not piece.isdigit() or totals[piece] > 50]
    pieces = [piece for piece in dict.fromkeys(SPECIAL + parts + common) if piece.split() == [piece]]
    return {piece: shown.get(piece, (piece.lstrip("#") or "#", "en")) for piece in pieces[:VOCABULARY]}


@torch.no_grad()
def _embeddings(work: Workspace, pieces: dict[str, tuple[str, str]]) -> Tensor:
    table = torch.zeros(len(pieces), PIECE_WIDTH, device=DEVICE)
    space = Space(work.load("space"))
    for lang in ("en", "tr"):
        places = [at for at, (_, language) in enumerate(pieces.values()) if language == lang]
        words = [word for word, language in pieces.values() if language == lang]
        if words:
            meanings = space(Encoder(work, lang)(words), lang)
            table[places, :MEANING] = 4 * (meanings - meanings.mean(0))
            teacher = trained(work, lang)[0]
            layer = teacher.body.config.num_hidden_layers * 3 // 4
            states = torch.cat([teacher.states([[word] for word in batch], layer) for batch in batched(words, 4096)])
            states = (states - states.mean(0)) / (states.std(0) + 1e-4)
            reduced = states @ principal_axes(states, PIECE_WIDTH - MEANING)
            table[places, MEANING:] = 0.4 * reduced / (reduced.std(0) * reduced.std()).sqrt().clamp(min=1e-3)
    table[[at for at, piece in enumerate(pieces) if piece.startswith("##")]] *= 0.4
    table[0] = 0
    return table.cpu()


def assemble(work: Workspace) -> None:
    shares = [work.load(file.stem) for file in sorted(work.folder.glob("share-*.pt"))]
    numbers: dict[str, int] = {}
    for share in shares:
        renumbered = [numbers.setdefault(word, len(numbers)) for word in share["spellings"]]
        share["words"] = torch.tensor(renumbered, dtype=torch.int32)[share["words"]]
    counts = np.zeros((len(numbers), 2), np.int64)
    for share in shares:
        for lang, words in enumerate(share["words"].tensor_split([share["english_words"]])):
            counts[:, lang] += np.bincount(words, minlength=len(numbers))
    pieces = _choose(work, list(numbers), counts)
    rows = Vocabulary(list(pieces)).rows(numbers)
    # A word's shape as written, in lower case, in upper case and in a headline.
    cases = np.array([[case_of(form) for form in (w, w.lower(), w.upper(), w[:1].upper() + w[1:])] for w in numbers])
    corpus: dict[str, Any] = {
        name: torch.cat([share[name] for share in shares])
        for name in ("words", "features", "labels", "sizes", "vectors")
    }
    corpus["pieces"] = torch.from_numpy(rows[:, :PIECES].copy())
    corpus["shapes"] = torch.from_numpy(rows[:, SHAPE, None] + (cases - cases[:, :1]) * (PIECES + 1))
    corpus["embeddings"] = _embeddings(work, pieces)
    work.save("corpus", corpus)
    work.save("vocabulary", list(pieces))
    print(f"{len(corpus['sizes']):,} texts, {counts.sum(0)} English and Turkish words, {len(pieces):,} pieces")


if __name__ == "__main__":
    assemble(Workspace(sys.argv[1]))
