"""Builds the sentence encoder from published models. Needs no GPU and no PyTorch.

python -m training.encoder.build SHARED      after `pip install onnx`; it downloads the four models

No network is trained. Two English encoders run side by side, as do two multilingual ones, each less its mean. The space
is the first principal axes of the English pair, and the multilingual pair is rotated onto them.
"""

import hashlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from engine.meaning.encoder import ENGLISH, MODEL, MULTILINGUAL, Floats, Network, unit, wordings
from training.encoder.network import WIDTH, Member, network
from training.encoder.texts import Texts, sample
from training.encoder.vocabulary import pruned, published, spellings

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
GRANITE = "ibm-granite/granite-embedding-107m-multilingual"
PARAPHRASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DIMENSIONS = 512
QUERY_WHITENING = 0.2
"""Broad axes count less in a query, so that `basketball` is less near to all sport."""


def write_networks(shared: Path) -> None:
    english = published(MINILM)
    pieces = english["model"]["vocab"]
    multilingual, kept = pruned(published(PARAPHRASE), shared)
    members = Member(MINILM), Member(E5, prefix=(pieces["query"], pieces[":"]))
    (MODEL / f"{ENGLISH}.onnx").write_bytes(network(members, range(len(pieces))))
    members = Member(GRANITE, first_position=2, pools_first_token=True), Member(PARAPHRASE)
    (MODEL / f"{MULTILINGUAL}.onnx").write_bytes(network(members, kept))
    for name, tokeniser in (ENGLISH, english), (MULTILINGUAL, multilingual):
        (MODEL / f"{name}.json").write_text(json.dumps(tokeniser, ensure_ascii=False), encoding="utf-8")
    (MODEL / "spellings.txt").write_text("\n".join(spellings(shared)) + "\n", encoding="utf-8")


def _read(reader: Network, texts: Iterable[str]) -> Floats:
    vectors = (vector for text in texts for vector in reader.read([text]))
    return np.stack([np.zeros((2, WIDTH), np.float32) if vector is None else vector for vector in vectors])


def _centred(*groups: Floats) -> Floats:
    return np.vstack([unit(unit(group - group.mean(0)).reshape(len(group), -1)) for group in groups])


def write_space(texts: Texts) -> None:
    english, multilingual = Network(ENGLISH), Network(MULTILINGUAL)
    pairs = texts.titles + texts.interests
    sentences = _read(english, texts.english)
    targets = _centred(sentences, _read(english, (en for en, _ in pairs)))
    # The multilingual encoders place translations together, so English sentences show the way for Turkish ones.
    sources = _centred(_read(multilingual, texts.english), _read(multilingual, (tr for _, tr in pairs)))
    variances, axes = (part[..., ::-1][..., :DIMENSIONS] for part in np.linalg.eigh(targets.T @ targets))
    # A rotation keeps the angles between Turkish texts, which a least-squares map blurs.
    left, _, right = np.linalg.svd(sources.T @ targets @ axes, full_matrices=False)
    queries = [_read(multilingual, wordings(tr, "tr")).mean(0) for _, tr in texts.interests]
    space = {
        f"{ENGLISH}_texts": sentences.mean(0),
        f"{ENGLISH}_queries": _read(english, (en for en, _ in texts.interests)).mean(0),
        f"{ENGLISH}_axes": axes.astype(np.float16),
        f"{MULTILINGUAL}_texts": _read(multilingual, texts.turkish).mean(0),
        f"{MULTILINGUAL}_queries": np.mean(queries, 0),
        f"{MULTILINGUAL}_axes": (left @ right).astype(np.float16),
        "query_weights": variances**-QUERY_WHITENING,
    }
    np.savez(MODEL / "space.npz", allow_pickle=False, **space)


def write_about() -> None:
    digest = hashlib.sha256()
    for path in sorted(MODEL.iterdir()):
        if path.name not in ("about.json", "NOTICE.txt", "LICENSES.txt"):
            digest.update(path.read_bytes())
    about = {"version": f"sentence-{digest.hexdigest()[:8]}", "dimensions": DIMENSIONS}
    (MODEL / "about.json").write_text(json.dumps(about) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_networks(Path(sys.argv[1]))
    write_space(sample(Path(sys.argv[1])))
    write_about()
