"""The ranking methods, apart from their code so that naming one imports nothing heavy."""

from enum import StrEnum


class Method(StrEnum):
    LEARNED = "learned"
    THESIS = "thesis"
    UNWEIGHTED = "unweighted"
    """The thesis's baseline: its formula with every friend ranked 1."""
