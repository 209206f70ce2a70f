"""Builds this machine's knowledge base when there is none, and again each month.

Its state is the knowledge base's folder, which each machine has its own of, so every machine runs it.
"""

from datetime import timedelta

from bot.jobs.job import Job

JOB = Job(
    "knowledge",
    "network",
    due=lambda app: ["refresh"] if app.settings.quartile_wikis and app.knowledge_keeper().due() else [],
    run=lambda app, _key: app.knowledge_keeper().step(),
    every=timedelta(seconds=10),
    per_machine=True,
)
