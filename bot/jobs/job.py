"""The shape of background work, the same under `quartile run` and `quartile worker`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from bot.jobs.app import JobsApp

# Network jobs wait in threads. CPU jobs load the models, and run where they cannot hold up a reply.
Executor = Literal["network", "cpu"]


class Unit(NamedTuple):
    job: str
    key: str


@dataclass(frozen=True)
class Job:
    name: str
    executor: Executor
    due: Callable[[JobsApp], Sequence[str]]
    """Asks the database, cheaply, which units of work are waiting. Units with different keys may run at once."""
    run: Callable[[JobsApp, str], None]
    """Does one unit, in seconds at most, after which it is no longer due or has made progress."""
    every: timedelta
    """How often to ask while nothing is due."""
    urgent: bool = False
    """Someone is waiting in a chat, so its units go first."""
    per_machine: bool = False
    """It works on the machine's own files, so every machine runs it for itself."""


def alert_key(job: str) -> str:
    """Of the failure that stands while the job's units fail."""
    return f"job:{job}"
