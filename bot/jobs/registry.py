"""Every job, in the order in which work flows."""

from importlib import import_module
from importlib.util import find_spec

from bot.app import App
from bot.jobs.job import Job

_MODULES = ("errands", "silence", "collect", "annotate", "rebuild", "compose", "upkeep", "knowledge", "purge")
_MOST_ROUNDS = 1000


def jobs(app: App) -> dict[str, Job]:
    """By name."""
    return app.part(_load)


def _load(_app: App) -> dict[str, Job]:
    modules = [import_module(f"bot.jobs.{name}") for name in _MODULES if find_spec(f"bot.jobs.{name}")]
    return {job.name: job for module in modules for job in getattr(module, "JOBS", None) or [module.JOB]}


def run_due(app: App) -> int:
    """Run units in this thread until none is due, and say how many ran. A unit's error is raised."""
    done = 0
    for _ in range(_MOST_ROUNDS):
        before = done
        for job in jobs(app).values():
            for key in job.due(app):
                job.run(app, key)
                done += 1
        if done == before:
            return done
    stuck = [job.name for job in jobs(app).values() if job.due(app)]
    raise RuntimeError(f"Still due after {_MOST_ROUNDS} rounds: {', '.join(stuck)}.")
