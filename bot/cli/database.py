"""`quartile database`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import InputError

if TYPE_CHECKING:
    from storage.database.backup import Counts

commands = typer.Typer(help="Back up, restore or move the database.", no_args_is_help=True, rich_markup_mode=None)


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Write the database, SQLite or Postgres, to one file. The bot may be running."""
    from rich.filesize import decimal

    from bot.settings import Settings
    from storage.database.backup import back_up

    back_up(Settings.load().database, file)
    typer.echo(f"Backed up to {file} ({decimal(file.stat().st_size)}).")


@commands.command()
def restore(file: Annotated[Path, typer.Argument(help="A backup made by this or an earlier release.")]) -> None:
    """Fill the configured database, which must be new or empty, from a backup."""
    from bot.settings import Settings
    from storage.database import backup

    settings = Settings.load()
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create QUARTILE_HOME at {settings.home}: {error.strerror}.") from error
    typer.echo(f"Restored {_summary(backup.restore(file, settings.database, settings.home))}.")


@commands.command()
def move(url: Annotated[str, typer.Argument(help="Such as postgresql://quartile@localhost/quartile.")]) -> None:
    """Copy the configured database into a new or empty one. Stop the bot first."""
    from bot.settings import Settings
    from storage.database import backup

    counts = backup.move(Settings.load().database, url)
    typer.echo(f"Copied {_summary(counts)}. Set DATABASE_URL to the new database and start the bot.")


def _summary(counts: "Counts") -> str:
    return f"{sum(counts.values()):,} rows (subscribers: {counts['subscribers']:,})"
