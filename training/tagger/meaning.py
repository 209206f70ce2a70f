# mypy: allow-untyped-decorators
"""The vector that the student is taught for a text: a sentence encoder's, with general subjects made to count more.

python -m training.tagger.meaning WORK
"""

import random
import re
import sys
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from training.tagger.examples import lines, text_of
from training.tagger.student import MEANING
from training.tagger.workspace import DEVICE, Workspace, batched, scaled

ENCODERS = {
    "en": "sentence-transformers/all-mpnet-base-v2",
    "tr": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
SHARPNESS = 12
SUBJECT_WEIGHT = 1.0
_NOISE = re.compile(r"https?://\S+|^RT\b|@USER")


class Interest(NamedTuple):
    field: str
    words: list[tuple[str, str]]
    """In English, and in Turkish if given."""


def interests() -> list[Interest]:
    rows = (line.split(" | ") for line in lines("interests.txt"))
    return [Interest(field, [word.partition("=")[::2] for word in words.split(", ")]) for field, words in rows]


class Encoder:
    def __init__(self, work: Workspace, lang: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(work.model(ENCODERS[lang]))
        self._model = AutoModel.from_pretrained(work.model(ENCODERS[lang])).to(DEVICE, torch.bfloat16).eval()

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> Tensor:
        rows = self._tokenizer([_NOISE.sub("", text) for text in texts], truncation=True, max_length=96)["input_ids"]
        order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        padding = self._tokenizer.pad_token_id
        vectors = torch.empty(len(rows), self._model.config.hidden_size, device=DEVICE)
        for batch in batched(order, 1024):
            padded = [rows[at] + [padding] * (len(rows[batch[-1]]) - len(rows[at])) for at in batch]
            ids = torch.from_numpy(np.array(padded)).to(DEVICE)
            mask = ids != padding
            vectors[batch] = (self._model(ids, mask.long())[0].float() * mask[..., None]).sum(1)
        return normalize(vectors)


def principal_axes(vectors: Tensor, count: int) -> Tensor:
    centred = (vectors - vectors.mean(0)).double().cpu()
    return torch.linalg.eigh(centred.T @ centred)[1][:, -count:].float().to(vectors.device)


class Space:
    """From the encoders' vectors to the shipped space."""

    def __init__(self, parts: dict[str, Tensor]) -> None:
        self.parts = parts

    def widened(self, vectors: Tensor) -> Tensor:
        """The vector, then how much it is about each interest and about each field of interests."""
        centred = normalize(vectors - self.parts["centre"])
        subjects = (SHARPNESS * centred @ self.parts["subjects"].T).softmax(1)
        about = torch.cat([subjects.sqrt(), (subjects @ self.parts["fields"]).sqrt()], 1)
        return torch.cat([centred, SUBJECT_WEIGHT * about], 1)

    def __call__(self, vectors: Tensor, lang: str) -> Tensor:
        if lang == "tr":
            vectors = normalize(vectors @ self.parts["bridge"])
        return normalize((self.widened(vectors) - self.parts["mean"]) @ self.parts["axes"])


def fit_space(work: Workspace) -> None:
    texts = work.load("comments")
    texts = random.Random(0).choices(texts, k=scaled(20_000)) + [post["text"] for post in work.sources["btc.train"]]
    texts += [post["text"] for post in work.sources["wnut17.train"]] + [text_of(e.words) for e in work.load("named")]
    english = Encoder(work, "en")
    vectors, shared = english(texts), Encoder(work, "tr")(texts).double().cpu()
    centre = vectors.mean(0)
    words = [english([word for word, _ in interest.words]).mean(0) for interest in interests()]
    fields = sorted({interest.field for interest in interests()})
    # The multilingual encoder places translations together, so a map fitted on English carries Turkish across.
    bridge = torch.linalg.solve(shared.T @ shared + torch.eye(shared.shape[1]), shared.T @ vectors.double().cpu())
    space = Space(
        {
            "centre": centre,
            "subjects": normalize(torch.stack(words) - torch.stack(words).mean(0)),
            "fields": torch.eye(len(fields), device=DEVICE)[[fields.index(i.field) for i in interests()]],
            "bridge": bridge.float().to(DEVICE),
        }
    )
    wide = space.widened(vectors)
    work.save("space", space.parts | {"mean": wide.mean(0), "axes": principal_axes(wide, MEANING)})


if __name__ == "__main__":
    fit_space(Workspace(sys.argv[1]))
