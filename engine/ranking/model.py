"""The shipped prior: a small network each for the author, the content and the form of a post, summed."""

import copy
import math
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from engine.interests.sparse import Floats
from engine.ranking.signals import PARTS, Group, Signals

POSTERS = ("occasional", "regular")
"""There is a prior for each. Whom a regular poster reposts is told by their ties; an occasional one has few."""
HALF_REGULAR = 15
"""A reader with so many posts is half the one and half the other."""


class Weights(msgspec.Struct):
    """One part of a prior."""

    direct: dict[str, float]
    hidden: dict[str, list[float]]
    bias: list[float]
    output: list[float]


class Net:
    """A linear term plus one layer of tanh units. It gives 0 when every signal is 0."""

    def __init__(self, groups: dict[Group, tuple[str, ...]], weights: Weights) -> None:
        self._kinds = list(groups)
        self._names = [name for names in groups.values() for name in names]
        self._direct = np.array([weights.direct[name] for name in self._names], np.float32)
        self._hidden = np.array([weights.hidden[name] for name in self._names], np.float32).T
        self._bias = np.array(weights.bias, np.float32)[:, None]
        self._output = np.array(weights.output, np.float32)
        self._at_zero = self._output @ np.tanh(self._bias)

        # Every subset of the groups, and its weight in each group's Shapley value.
        count = len(groups)
        members = (np.arange(2**count) >> np.arange(count)[:, None]) & 1
        self._subsets = np.repeat(members, [len(names) for names in groups.values()], axis=0).astype(np.float32)
        others = members.sum(axis=0) - members
        self._shapley = (2 * members - 1) / (count * np.vectorize(math.comb)(count - 1, others))

    def __call__(self, signals: Signals) -> Floats:
        return self._evaluate(np.array([signals[name] for name in self._names], np.float32))

    def blended(self, other: "Net", share: float) -> "Net":
        """One wider network, whose output has this share of the other's."""
        net, ours, theirs = copy.copy(self), np.float32(1 - share), np.float32(share)
        net._direct = ours * self._direct + theirs * other._direct
        net._hidden, net._bias = np.vstack([self._hidden, other._hidden]), np.vstack([self._bias, other._bias])
        net._output = np.concatenate([ours * self._output, theirs * other._output])
        net._at_zero = net._output @ np.tanh(net._bias)
        return net

    def split(self, signals: Signals, place: int) -> dict[Group, float]:
        """Each group's exact Shapley value. They add up to the output, and a group of zeros gets none."""
        values = np.array([signals[name][place] for name in self._names], np.float32)
        shares = self._shapley @ self._evaluate(values[:, None] * self._subsets)
        return dict(zip(self._kinds, shares.tolist(), strict=True))

    def _evaluate(self, inputs: Floats) -> Floats:
        hidden = self._hidden @ inputs
        hidden += self._bias
        return np.asarray(self._direct @ inputs + self._output @ np.tanh(hidden, out=hidden) - self._at_zero)


Model = dict[str, Net]


def read_model(weights: bytes) -> Model:
    parts = msgspec.json.decode(weights, type=dict[str, Weights])
    return {part: Net(groups, parts[part]) for part, groups in PARTS.items()}


def shipped_model(posts: int) -> Model:
    """For a reader who has written or shared so many posts."""
    occasional, regular = map(_prior, POSTERS)
    return {part: net.blended(regular[part], posts / (posts + HALF_REGULAR)) for part, net in occasional.items()}


@cache
def _prior(posters: str) -> Model:
    return read_model(files("engine.ranking").joinpath(f"{posters}.json").read_bytes())
