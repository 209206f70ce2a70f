"""Annotating many texts on several cores, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TYPE_CHECKING

from engine.annotations import Annotation
from engine.knowledge.base import KnowledgeBase

if TYPE_CHECKING:
    from engine.entities.annotator import Method

# The first result comes soon, and later batches are large enough for the tagger's best speed.
FIRST_BATCH = 32
LARGEST_BATCH = 512
BATCH_CHARACTERS = 400_000

Batch = list[tuple[str, str]]

_worker: Callable[[Batch], list[Annotation]]


def annotate_stream(
    texts: Iterable[tuple[str, str]],
    knowledge: KnowledgeBase,
    method: "Method" = "tagger",
    processes: int = 1,
    display_names: Mapping[str, str] | None = None,
) -> Iterator[Annotation]:
    """One annotation for each pair of a text and its language (or ""), in order. It reads only a few batches ahead."""
    batches = _batches(texts)
    if processes == 1:
        yield from chain.from_iterable(map(_load(knowledge, method, display_names), batches))
        return
    # Processes, since much of the work holds the interpreter lock; spawned, since the caller may have threads.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, context, _start_worker, (knowledge, method, display_names))
    try:
        running: deque[Future[list[Annotation]]] = deque()
        while True:
            running.extend(pool.submit(_annotate, batch) for batch in islice(batches, 2 * processes - len(running)))
            if not running:
                return
            yield from running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(texts: Iterable[tuple[str, str]]) -> Iterator[Batch]:
    batch: Batch = []
    size, characters = FIRST_BATCH, 0
    for text in texts:
        batch.append(text)
        characters += len(text[0])
        if len(batch) == size or characters >= BATCH_CHARACTERS:
            yield batch
            batch, size, characters = [], min(2 * size, LARGEST_BATCH), 0
    if batch:
        yield batch


def _load(
    knowledge: KnowledgeBase, method: "Method", display_names: Mapping[str, str] | None
) -> Callable[[Batch], list[Annotation]]:
    # A process that only hands out batches has no use for the model's libraries.
    from engine.entities.annotator import Annotator

    annotator = Annotator(knowledge, method)
    return lambda batch: annotator.annotate([text for text, _ in batch], [lang for _, lang in batch], display_names)


def _start_worker(knowledge: KnowledgeBase, method: "Method", display_names: Mapping[str, str] | None) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _worker = _load(knowledge, method, display_names)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _annotate(batch: Batch) -> list[Annotation]:
    return _worker(batch)
