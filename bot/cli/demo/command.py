"""`quartile demo`."""

import logging
import sys
from typing import Annotated

import typer

from engine.errors import InputError

WIDEST = 110


def demo(language: Annotated[str, typer.Option(help="The bot's language: en or tr.")] = "en") -> None:
    """Try the real bot in the terminal, offline, on invented posts."""
    from rich.console import Console

    from bot.cli.demo.play import converse, open_demo, play_script
    from bot.conversation.i18n import LANGUAGES

    if language.strip().lower() not in LANGUAGES:
        raise InputError(f"--language must be one of {', '.join(LANGUAGES)}.")
    quieten_logs()
    console = Console(highlight=False)
    console.width = min(console.width, WIDEST) if sys.stdout.isatty() else WIDEST
    with open_demo(console, language.strip()) as opened:
        (converse if sys.stdin.isatty() and sys.stdout.isatty() else play_script)(opened)


def quieten_logs() -> None:
    import structlog

    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
