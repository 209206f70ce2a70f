"""Which accounts belong together, from the overall shape of who engages with whom."""

import numpy as np
from scipy.sparse import csr_array

from engine.interests.sparse import Floats, Sparse, per_entry, with_values

BROADEST, BROAD, FINE = 4, 8, 32
"""How many dimensions tell apart the largest camps, smaller ones, and groups within them."""
ROUNDS = 12
DEGREE_PRIOR = 3
"""Keeps a pair of accounts that only talk to each other from looking like a camp."""


def embedding(ties: Sparse) -> Floats:
    """A spectral embedding: a row per account, with the strongest dimension first.

    A fixed number of rounds of subspace iteration takes the same time on any graph, unlike an exact solver.
    """
    graph = csr_array(ties + ties.T)
    scale = (1 / np.sqrt(graph.sum(axis=1) + DEGREE_PRIOR)).astype(np.float32)
    graph = with_values(graph, graph.data * per_entry(graph, scale) * scale[graph.indices])
    basis = np.random.default_rng(0).standard_normal((graph.shape[0], FINE), np.float32)
    for round_ in range(ROUNDS):
        for _ in range(3):
            basis = graph @ basis + np.float32(0.5) * basis
        if round_ % 3 == 2:
            basis = np.linalg.qr(basis)[0]
    moved = graph @ basis
    _, rotation = np.linalg.eigh(basis.T @ moved)
    return np.asarray(moved @ rotation[:, ::-1], np.float32)


def nearness(places: Floats, place: Floats) -> Floats:
    """Cosines, with 0 for an account that has no place."""
    lengths = np.sqrt(np.einsum("ij,ij->i", places, places) * (place @ place))
    return np.asarray(places @ place / (lengths + np.float32(1e-9)), np.float32)
