"""Fitting the three networks so that, among a day's candidates, the ones that a reader reposted score highest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from engine.interests.sparse import Floats, Mask
from engine.ranking.model import Weights

HARD, EASY = 110, 70
"""Of a day's other candidates, how many of the likeliest are kept, and how many of the rest stand in for all."""
DISCOVERY = 0.25
"""The weight of ranking strangers' posts among themselves, against 1 for ranking all."""
FOCUS = 0.2
"""At 0 every repost counts alike. Above it, those that no ranking could foresee count less."""

Doubles = NDArray[np.float64]


class Example(NamedTuple):
    """One reader's day."""

    reader: str
    signals: NDArray[np.float16]
    """A row per signal, a column per candidate."""
    engaged: Mask
    stranger: Mask


class Part(NamedTuple):
    names: list[str]
    units: int


class _Sample:
    def __init__(self, examples: Sequence[Example], rng: np.random.Generator) -> None:
        columns, offsets = [], []
        for example in examples:
            signals = example.signals.astype(np.float32)
            likely = signals.sum(axis=0) + 1e3 * example.engaged
            order = np.argsort(-likely)
            kept, rest = np.split(order, [HARD + example.engaged.sum()])
            drawn = rng.choice(rest, min(EASY, len(rest)), replace=False)
            columns.append(np.concatenate([kept, drawn]))
            offsets += [np.zeros(len(kept)), np.full(len(drawn), np.log(max(len(rest), 1) / max(len(drawn), 1)))]
        pairs = list(zip(examples, columns, strict=True))
        self.signals: Floats = np.hstack([e.signals[:, kept] for e, kept in pairs]).astype(np.float32)
        self.offsets = np.concatenate(offsets).astype(np.float32)
        self.lengths = np.array([len(kept) for kept in columns])
        self.starts = np.cumsum(self.lengths) - self.lengths
        engaged = np.concatenate([e.engaged[kept] for e, kept in pairs])
        stranger = np.concatenate([e.stranger[kept] for e, kept in pairs])

        # A busy reader counts for more than a quiet one, but not in proportion.
        days = Counter(example.reader for example in examples)
        weights = np.array([days[example.reader] ** -0.5 for example in examples])
        weights /= weights.sum()
        self.tasks = []
        for among, share in ((np.ones_like(stranger), 1.0), (stranger, DISCOVERY)):
            wanted = np.flatnonzero(engaged & among)
            day = self.starts.searchsorted(wanted, "right") - 1
            self.tasks.append((among, wanted, day, share * weights[day] / np.bincount(day)[day]))

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """Generalised softmax cross-entropy, and its gradient."""
        scores = scores + self.offsets
        scores -= np.repeat(np.maximum.reduceat(scores, self.starts), self.lengths)
        odds = np.exp(scores)
        loss, gradient = 0.0, np.zeros(len(scores))
        for among, wanted, days, weights in self.tasks:
            totals = np.add.reduceat(odds * among, self.starts, dtype=np.float64) + 1e-30
            chances = (odds[wanted] / totals[days] + 1e-30) ** FOCUS
            loss += weights @ (1 - chances) / FOCUS
            pulls = weights * chances
            gradient += odds * among * np.repeat(np.bincount(days, pulls, len(totals)) / totals, self.lengths)
            gradient[wanted] -= pulls
        return float(loss), gradient.astype(np.float32)


def fit(
    examples: Sequence[Example],
    names: Sequence[str],
    parts: dict[str, Part],
    unsigned: frozenset[str],
    least: Mapping[str, float],
    decay: float = 1.5e-3,
    steps: int = 100,
    seed: int = 0,
) -> dict[str, Weights]:
    """`names` are the examples' rows. Scores rise with all signals but the `unsigned` ones, some by a `least` slope."""
    rng = np.random.default_rng(seed)
    sample = _Sample(examples, rng)
    inputs = [sample.signals[[names.index(name) for name in part.names]] for part in parts.values()]
    means = [values.mean(axis=1) for values in inputs]
    inputs = [values - mean[:, None] for values, mean in zip(inputs, means, strict=True)]

    # Per part: the direct weights in the first row and a row per hidden unit; the units' biases; their outputs.
    start: list[Doubles] = []
    floors: list[Doubles] = []
    for part in parts.values():
        floor = np.array([-np.inf if name in unsigned else 0 for name in part.names])
        start += [rng.uniform(0, 0.5 / len(floor) ** 0.5, (1 + part.units, len(floor)))]
        start += [rng.normal(0, 1, part.units), np.full(part.units, 0.2)]
        direct = [least.get(name, lowest) for name, lowest in zip(part.names, floor, strict=True)]
        floors += [np.vstack([direct, *[floor] * part.units]), np.full(part.units, -np.inf), np.zeros(part.units)]
    ends = np.cumsum([block.size for block in start])
    decays = np.concatenate([np.full(block.size, 0 if place % 3 == 1 else decay) for place, block in enumerate(start)])

    def unpack(flat: Doubles) -> list[list[Floats]]:
        blocks = [b.reshape(s.shape) for b, s in zip(np.split(flat.astype(np.float32), ends[:-1]), start, strict=True)]
        return [blocks[place : place + 3] for place in range(0, len(blocks), 3)]

    def objective(flat: Doubles) -> tuple[float, Doubles]:
        nets, layers, scores = unpack(flat), [], np.zeros(len(sample.offsets), np.float32)
        for (weights, bias, output), values in zip(nets, inputs, strict=True):
            layer = weights @ values
            np.tanh(layer[1:] + bias[:, None], out=layer[1:])
            scores += layer[0] + output @ layer[1:]
            layers.append(layer)
        loss, slope = sample.loss(scores)
        gradient = []
        for (_, _, output), values, layer in zip(nets, inputs, layers, strict=True):
            by_output = layer[1:] @ slope
            layer[1:] = (1 - layer[1:] ** 2) * output[:, None] * slope
            layer[0] = slope
            gradient += [(layer @ values.T).ravel(), layer[1:].sum(axis=1), by_output]
        return loss + float(decays @ flat**2), np.concatenate(gradient) + 2 * decays * flat

    bounds = [(floor, np.inf) for floor in np.concatenate([block.ravel() for block in floors])]
    first = np.concatenate([block.ravel() for block in start])
    best = minimize(objective, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps}).x

    fitted = {}
    for (name, part), (weights, bias, output), mean in zip(parts.items(), unpack(best), means, strict=True):
        direct, hidden = _rounded(weights[0]), map(_rounded, weights[1:].T)
        fitted[name] = Weights(
            dict(zip(part.names, direct, strict=True)),
            dict(zip(part.names, hidden, strict=True)),
            _rounded(bias - weights[1:] @ mean),
            _rounded(output),
        )
    return fitted


def _rounded(values: Floats) -> list[float]:
    return [round(value, 4) for value in values.tolist()]
