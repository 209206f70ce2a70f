"""Train the student on the teachers' labels and vectors.

python -m training.tagger.distil WORK SIZE STEPS      SIZE is layers x width x hidden width: 3x256x512
"""

import random
import sys
from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from engine.entities.tagger_input import UNLISTED
from training.tagger.student import Size, Student, save
from training.tagger.workspace import DEVICE, Workspace, mixed_precision

WORDS_PER_STEP = 16_384
RATE, EMBEDDING_RATE = 2e-3, 4e-3
LABEL_WEIGHT = 6
# As written, in lower case, in upper case, as a headline, and with some words in lower case.
CASE_SHARES = (0.69, 0.16, 0.04, 0.04, 0.07)


class Corpus:
    def __init__(self, parts: dict[str, Tensor]) -> None:
        self._parts = {name: part.to(DEVICE) for name, part in parts.items()}
        self._firsts = self._parts["sizes"].cumsum(0) - self._parts["sizes"]
        self._case_bounds = torch.tensor(CASE_SHARES[:-1], device=DEVICE).cumsum(0)
        self._unlisted = torch.tensor(UNLISTED[1:], device=DEVICE)

    def batches(self) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Endless. The texts of a batch have one length, as when the tagger runs."""
        sizes, draw = self._parts["sizes"], random.Random(0)
        groups = {size: (sizes == size).nonzero()[:, 0] for size in sizes.unique().tolist()}
        while True:
            steps = [
                (size, texts)
                for size, group in groups.items()
                for texts in group[torch.randperm(len(group), device=DEVICE)].chunk(
                    len(group) * size // WORDS_PER_STEP + 1
                )
            ]
            yield from (self._batch(size, texts) for size, texts in draw.sample(steps, len(steps)))

    def _batch(self, size: int, texts: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        places = self._firsts[texts, None] + torch.arange(size, device=DEVICE)
        words = self._parts["words"][places]
        case = torch.bucketize(torch.rand(len(texts), 1, device=DEVICE), self._case_bounds)
        case = torch.where(case == 4, torch.rand(places.shape, device=DEVICE) < 0.4, case)
        # New names are in no lexicon, so now and then the phrases of a text are not either.
        listed = self._parts["features"][places].long()
        unlisted = torch.rand(len(texts), 1, 1, device=DEVICE) < 0.1
        listed[..., 2:] = torch.where(unlisted, self._unlisted[2:], listed[..., 2:])
        features = torch.cat([self._parts["shapes"][words, case][..., None], listed], 2)
        return self._parts["pieces"][words], features, self._parts["labels"][places], self._parts["vectors"][texts]


def distil(work: Workspace, size: str, steps: int) -> None:
    parts = work.load("corpus")
    student = Student(Size.parse(size), parts.pop("embeddings")).to(DEVICE)
    batches = Corpus(parts).batches()
    layers = [weight for name, weight in student.named_parameters() if name != "pieces.weight"]
    groups = [{"params": layers, "weight_decay": 0.03}, {"params": [student.pieces.weight], "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    for step, (pieces, features, labels, vectors) in enumerate(islice(batches, steps)):
        for group, rate in zip(optimiser.param_groups, (RATE, EMBEDDING_RATE), strict=True):
            group["lr"] = rate * min((step + 1) / 300, 1, 1.3 * (1 - step / steps))
        forgotten = torch.rand(labels.shape[:2], device=DEVICE) < 0.08 - 0.06 * labels[..., 0]
        with mixed_precision():
            logits, meanings = student(pieces, features, forgotten)
        tagging = functional.kl_div(logits.log_softmax(2), labels.float(), reduction="sum") / WORDS_PER_STEP
        likeness = (functional.normalize(meanings.float()) * vectors).sum(1)
        (LABEL_WEIGHT * tagging - likeness.mean() * labels.shape[0] * labels.shape[1] / WORDS_PER_STEP).backward()
        torch.nn.utils.clip_grad_norm_(layers, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if step % 500 == 0:
            print(f"{size} step {step}: divergence {tagging:.4f}, cosine {likeness.sum() / vectors.any(1).sum():.3f}")
    samples = ((pieces, features) for pieces, features, _, _ in islice(batches, 40))
    save(student, work.load("vocabulary"), samples, work.folder / f"student-{size}")


if __name__ == "__main__":
    distil(Workspace(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
