"""Interpreter settings for every process that the bot starts."""

import gc
import os

# Posts are loaded by the hundred thousand and hold no cycles; at the default of 700, collecting takes half the time.
ALLOCATIONS_PER_COLLECTION = 50_000


def tune_process() -> None:
    """Call it before NumPy is imported."""
    # The arrays here are small: a BLAS thread pool only takes cores from other work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
