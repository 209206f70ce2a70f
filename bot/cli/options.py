"""What several commands take, from their options or else from the settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from bot.settings import Settings

MOST_THREADS = 64
Knowledge = Annotated[Path | None, typer.Option(help="The knowledge base's folder. Default: the bot's.")]


def load_settings(**overrides: Any) -> "Settings":
    from bot.settings import Settings

    return Settings.load(**overrides)


def knowledge_folder(given: Path | None) -> Path:
    return given or load_settings().knowledge_folder
