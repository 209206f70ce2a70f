"""Runs every check, whatever the others find."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.alerts import Finding
from bot.app import Clock
from bot.cli.doctor import files, services, setup, stored
from bot.logs import secret_hider
from bot.settings import Settings
from bot.wiring import open_app
from engine.errors import InputError
from storage.database.inspection import cause_of


def examine(now: Clock) -> Iterator[tuple[str, Finding]]:
    """Findings by topic, with no secret in them."""
    try:
        settings = Settings.load()
    except InputError as error:
        yield "Settings", Finding("problem", str(error), "Correct it and run this again; the other checks need it.")
        return
    hide = secret_hider(settings)
    # The real clients keep books as they work, so they get a database that is thrown away.
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_app(settings.model_copy(update={"quartile_home": Path(scratch), "database_url": None}), now) as app,
    ):
        checks = {
            "Settings": setup.settings(settings),
            "Home": files.home(settings),
            "Database": stored.database(settings),
            "Telegram": services.telegram(app),
            **{kind.name: services.paid_source(kind) for kind in app.sources.values() if kind.paid},
            "Budget": stored.budget(settings, app),
            "Sources": stored.sources(settings, app),
            "Failures": stored.failures(settings, now()),
            "Models": files.models(),
            "Knowledge": files.knowledge(settings, now().date()),
        }
        for topic, check in checks.items():
            for finding in _findings(check):
                yield topic, Finding(finding.level, hide(finding.text), hide(finding.remedy))


def _findings(check: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from check
    except InputError as error:
        yield Finding("problem", str(error))
    except Exception as error:
        cause = f"{type(error).__name__}: {cause_of(error)}"
        yield Finding("problem", f"The check failed ({cause}).", "Mend any other problem first, then reinstall.")
