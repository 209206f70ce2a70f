"""`quartile demo`."""

import sys
from typing import Annotated

import typer

WIDEST = 100


def demo(language: Annotated[str, typer.Option(help="The bot's language: en or tr.")] = "en") -> None:
    """Try the real bot in the terminal, offline, on invented posts."""
    import logging

    import structlog
    from rich.console import Console

    from bot.demo.play import converse, open_demo, play_script

    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    console = Console(highlight=False)
    console.width = min(console.width, WIDEST)
    with open_demo(console, language) as opened:
        (converse if sys.stdin.isatty() and sys.stdout.isatty() else play_script)(opened)
