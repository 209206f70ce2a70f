"""Pretrained BERT encoders as one quantised ONNX graph, written straight from their weights."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from engine.meaning.encoder import MOST_TOKENS, Floats

WIDTH, HEADS, EPSILON = 384, 12, 1e-12
STEPS_PER_DEVIATION = 8
"""Coarser than eight bits allow, so that a weight compresses to about five."""
LARGEST_WEIGHT = 63
"""Without VNNI, x86 adds pairs of products in 16 bits, which larger weights would saturate."""
_POSITIVE_LEVELS = np.array([0.128, 0.388, 0.657, 0.942, 1.256, 1.618, 2.069, 2.733], np.float32)
LEVELS = np.concatenate([-_POSITIVE_LEVELS[::-1], _POSITIVE_LEVELS])
"""The Lloyd-Max levels of a normal variable, for four-bit embeddings."""


class Member(NamedTuple):
    model: str
    prefix: tuple[int, ...] = ()
    """Tokens that the model expects after its first."""
    first_position: int = 0
    pools_first_token: bool = False


def read_weights(model: str) -> dict[str, Floats]:
    """Reads safetensors directly, because its NumPy reader has no bfloat16."""
    content = Path(hf_hub_download(model, "model.safetensors")).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    weights = {}
    for name, entry in json.loads(content[8:start]).items():
        if entry.get("dtype") in ("F32", "BF16"):
            data = content[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
            if entry["dtype"] == "BF16":
                data = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).tobytes()
            weights[name] = np.frombuffer(data, np.float32).reshape(entry["shape"])
    return weights


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._numbers = count()

    def __call__(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output := f"n{next(self._numbers)}"], **attributes))
        return output

    def fused(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self(operator, *inputs, domain="com.microsoft", **attributes)

    def for_each_text(self, step: Callable[..., str], *sequences: str, takes: int = TensorProto.FLOAT) -> str:
        """All texts take one step before any takes the next, so its weights are read from the processor's cache."""
        outer, self.nodes = self.nodes, []
        inputs = [helper.make_tensor_value_info(f"n{next(self._numbers)}", takes, None) for _ in sequences]
        output = helper.make_tensor_value_info(step(*(one.name for one in inputs)), TensorProto.FLOAT, None)
        body, self.nodes = helper.make_graph(self.nodes, output.name, inputs, [output]), outer
        return self("SequenceMap", *sequences, body=body)

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, name := f"c{len(self.constants)}"))
        return name

    def linear(self, states: str, weight: Floats, bias: Floats) -> str:
        steps = np.maximum(weight.std(1) / STEPS_PER_DEVIATION, np.abs(weight).max(1) / LARGEST_WEIGHT) + 1e-12
        return self.fused("DynamicQuantizeMatMul", states, (weight.T / steps).round().astype(np.int8), steps, "", bias)

    def embedded(self, ids: str, table: Floats) -> str:
        """Two values to a byte, with a scale for each row and each column."""
        columns = table.std(0)
        scaled = table / columns
        codes = np.searchsorted((LEVELS[1:] + LEVELS[:-1]) / 2, scaled / scaled.std(1, keepdims=True))
        rows = (scaled * scaled).sum(1, keepdims=True) / (scaled * LEVELS[codes]).sum(1, keepdims=True)
        packed = self("Gather", (16 * codes[:, ::2] + codes[:, 1::2]).astype(np.uint8), ids)
        pairs = np.stack([LEVELS.repeat(16), np.tile(LEVELS, 16)], 1)
        levels = self("Gather", pairs, self("Cast", packed, to=TensorProto.INT32))
        values = self("Mul", self("Reshape", levels, np.array([1, -1, WIDTH])), self("Gather", rows, ids))
        return self("Mul", values, columns)


def _layer(graph: Graph, texts: str, weights: dict[str, Floats], number: int) -> str:
    def part(name: str) -> tuple[Floats, Floats]:
        return weights[f"encoder.layer.{number}.{name}.weight"], weights[f"encoder.layer.{number}.{name}.bias"]

    def added(before: str, inner: str, name: str) -> str:
        total = graph("Add", before, graph.linear(inner, *part(f"{name}.dense")))
        return graph("LayerNormalization", total, *part(f"{name}.LayerNorm"), epsilon=EPSILON)

    def attend(states: str) -> str:
        projections = [graph.linear(states, *part(f"attention.self.{name}")) for name in ("query", "key", "value")]
        return added(states, graph.fused("MultiHeadAttention", *projections, num_heads=HEADS), "attention.output")

    def feed_forward(states: str) -> str:
        return added(states, graph.fused("Gelu", graph.linear(states, *part("intermediate.dense"))), "output")

    return graph.for_each_text(feed_forward, graph.for_each_text(attend, texts))


def _embedded(graph: Graph, member: Member, weights: dict[str, Floats], kept: Sequence[int], ids: str) -> str:
    if member.prefix:
        first = graph("Slice", ids, np.array([0]), np.array([1]))
        rest = graph("Slice", ids, np.array([1]), np.array([MOST_TOKENS]))
        ids = graph("Concat", first, np.array([kept.index(token) for token in member.prefix]), rest, axis=0)
    table = weights["embeddings.word_embeddings.weight"][list(kept)]
    # What all rows share moves to the positions, which keep their precision.
    shared = table.mean(0) + weights["embeddings.token_type_embeddings.weight"][0]
    positions = weights["embeddings.position_embeddings.weight"][member.first_position :]
    positions = positions[: MOST_TOKENS + len(member.prefix)] + shared
    places = graph("Slice", positions, np.array([0]), graph("Shape", ids))
    states = graph("Add", graph.embedded(ids, table - table.mean(0)), places)
    norm = weights["embeddings.LayerNorm.weight"], weights["embeddings.LayerNorm.bias"]
    return graph("LayerNormalization", states, *norm, epsilon=EPSILON)


def _pooled(graph: Graph, member: Member, states: str) -> str:
    if member.pools_first_token:
        return graph("LpNormalization", graph("Gather", states, np.array(0), axis=1))
    return graph("LpNormalization", graph("ReduceMean", states, axes=[1], keepdims=0))


def _member(graph: Graph, member: Member, kept: Sequence[int]) -> str:
    weights = read_weights(member.model)
    texts = graph.for_each_text(partial(_embedded, graph, member, weights, kept), "ids", takes=TensorProto.INT64)
    for number in range(sum(name.endswith("query.bias") for name in weights)):
        texts = _layer(graph, texts, weights, number)
    return graph("ConcatFromSequence", graph.for_each_text(partial(_pooled, graph, member), texts), axis=0, new_axis=1)


def network(members: Sequence[Member], kept: Sequence[int]) -> bytes:
    """From some texts' tokens, numbered by their place in `kept`, to a unit vector for each text and member."""
    graph = Graph()
    output = graph("Concat", *(_member(graph, member, kept) for member in members), axis=1)
    inputs = [helper.make_tensor_sequence_value_info("ids", TensorProto.INT64, ["tokens"])]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["texts", len(members), WIDTH])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())
