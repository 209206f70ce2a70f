# mypy: allow-subclassing-any, allow-untyped-decorators
"""Fine-tune a large tagger for one language, whose labels the student then learns.

python -m training.tagger.teacher WORK en|tr [SEED]
"""

import random
import sys
from collections.abc import Callable
from functools import cache
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from engine.entities.tagger import LABELS
from engine.entities.tagger_input import Kind, kind_of
from training.tagger.checks import report
from training.tagger.examples import Example, annotated, invented, spaced
from training.tagger.variants import recased, with_tag, without_apostrophes
from training.tagger.workspace import DEVICE, Workspace, batched, mixed_precision, scaled

BASES = {"en": "FacebookAI/roberta-large", "tr": "FacebookAI/xlm-roberta-base"}
RATES = {"en": 2.5e-5, "tr": 7e-5}
EPOCHS = {"en": 3, "tr": 5}
PIECES_PER_WORD = 5


class Teacher(nn.Module):
    def __init__(self, work: Workspace, lang: str) -> None:
        super().__init__()
        self.body = AutoModel.from_pretrained(work.model(BASES[lang]), add_pooling_layer=False)
        self.head = nn.Linear(self.body.config.hidden_size, LABELS)
        self.tokenizer = AutoTokenizer.from_pretrained(work.model(BASES[lang]))
        self.pieces = cache(self._pieces)
        self.to(DEVICE)

    def _pieces(self, word: str) -> list[int]:
        if kind_of(word) == Kind.BREAK:
            word = "." if word[0] == "\n" else "http"
        ids: list[int] = self.tokenizer.backend_tokenizer.encode(spaced(word), add_special_tokens=False).ids
        return ids[:PIECES_PER_WORD] or [self.tokenizer.unk_token_id]

    def states(self, texts: list[list[str]], layer: int = -1) -> Tensor:
        """Each word's mean state over its pieces, for all the texts' words in one list."""
        start, end, padding = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, self.tokenizer.pad_token_id
        split = [list(map(self.pieces, words)) for words in texts]
        rows = [[start, *chain.from_iterable(words), end] for words in split]
        length = max(map(len, rows))
        ids = torch.from_numpy(np.array([row + [padding] * (length - len(row)) for row in rows])).to(DEVICE)
        sizes = torch.tensor([len(pieces) for words in split for pieces in words], device=DEVICE)
        with mixed_precision():
            output = self.body(ids, ids != padding, output_hidden_states=layer != -1)
        states = output[0] if layer == -1 else output.hidden_states[layer]
        inner = states[(ids != padding) & (ids != start) & (ids != end)].float()
        sums = inner.new_zeros(len(sizes), inner.shape[1]).index_add(0, torch.repeat_interleave(sizes), inner)
        return sums / sizes[:, None]

    def forward(self, texts: list[list[str]]) -> Tensor:
        return self.head(self.states(texts).to(self.head.weight.dtype)).float()


@torch.no_grad()
def label(teachers: list[Teacher], texts: list[list[str]]) -> list[Example]:
    """The teachers' mean chances."""
    examples: dict[int, Example] = {}
    for batch in batched(
        sorted(range(len(texts)), key=lambda at: sum(map(len, map(teachers[0].pieces, texts[at])))), 512
    ):
        chosen = [texts[at] for at in batch]
        chances = torch.stack([teacher(chosen).softmax(1) for teacher in teachers]).mean(0).half().cpu().numpy()
        for at, words, end in zip(batch, chosen, accumulate(map(len, chosen)), strict=True):
            examples[at] = Example(words, chances[end - len(words) : end])
    return [examples[at] for at in range(len(texts))]


def trained(work: Workspace, lang: str) -> list[Teacher]:
    teachers = []
    for file in sorted(work.folder.glob(f"teacher-{lang}-*.pt")):
        teachers.append(Teacher(work, lang).to(torch.bfloat16).eval())
        teachers[-1].load_state_dict(work.load(file.stem))
    return teachers


def fit(model: Any, batches: list[Any], loss: Callable[[Any], Tensor], rate: float) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), rate, (0.9, 0.98), 1e-6, fused=True)
    model.train()
    for step, batch in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.1, (1 - done) / 0.9)
        with mixed_precision():
            error = loss(batch)
        error.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
    model.eval()


def _epoch(work: Workspace, lang: str, gold: dict[str, list[Example]], draw: random.Random) -> list[list[Example]]:
    examples = list(invented(lang, work.titles(lang), scaled(700 if lang == "en" else 1500), draw))
    if lang == "en":
        named = work.load("named")
        examples += gold["wnut17"] * 2 + gold["btc"] + draw.sample(named, min(len(named), 2500))
    else:
        examples += gold["trwikiner"] + draw.sample(gold["wnut17"] + gold["btc"], len(gold["wnut17"]))
        examples = [without_apostrophes(example) if draw.random() < 0.1 else example for example in examples]
    examples = [recased(with_tag(e, draw) if draw.random() < 0.04 else e, draw) for e in examples]
    batches = batched(sorted(examples, key=lambda example: len(example.words) + 16 * draw.random()), 64)
    return draw.sample(batches, len(batches))


def teach(work: Workspace, lang: str, seed: int) -> None:
    draw = random.Random(seed)
    torch.manual_seed(seed)
    gold = {source: annotated(work.sources[f"{source}.train"], source) for source in ("wnut17", "btc", "trwikiner")}
    teacher = Teacher(work, lang)

    def loss(batch: list[Example]) -> Tensor:
        """A word costs nothing if all of its chance lies on labels that its set allows."""
        allowed = torch.from_numpy(np.concatenate([example.labels for example in batch])).to(DEVICE).float()
        logits = teacher([example.words for example in batch]).log_softmax(1)
        return -(logits + (allowed + 1e-9).log()).logsumexp(1).mean()

    fit(teacher, [batch for _ in range(EPOCHS[lang]) for batch in _epoch(work, lang, gold, draw)], loss, RATES[lang])
    work.save(f"teacher-{lang}-{seed}", teacher.to(torch.bfloat16).state_dict())
    report(f"teacher-{lang}-{seed}", work, lambda texts: label([teacher], texts), lang)


if __name__ == "__main__":
    teach(Workspace(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 0)
