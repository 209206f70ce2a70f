"""Everything that a running process has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.app import App
from bot.jobs.app import JobsApp
from bot.runtime.loop import Loop

if TYPE_CHECKING:
    import procrastinate


@dataclass(eq=False)
class RuntimeApp(JobsApp):
    task_queue: "Callable[[], procrastinate.App]"
    watched_loops: set[Loop]
    wire: "Callable[[App], RuntimeApp]"
    """What built this one. A child process is handed it, to build its own."""
