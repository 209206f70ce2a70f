"""`quartile database`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import load_settings

if TYPE_CHECKING:
    from bot.settings import Settings
    from storage.database.backup import Counts

commands = typer.Typer(help="Back up, restore or move the database.", no_args_is_help=True, rich_markup_mode=None)


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Write the database, SQLite or Postgres, to one file. The bot may be running."""
    from rich.filesize import decimal

    from storage.database.backup import back_up

    with _writing(file.parent) as settings:
        back_up(settings.database, file)
    typer.echo(f"Backed up to {file} ({decimal(file.stat().st_size)}).")


@commands.command()
def restore(file: Annotated[Path, typer.Argument(help="A backup made by this or an earlier release.")]) -> None:
    """Fill the configured database, which must be new or empty, from a backup."""
    from storage.database import backup

    with _writing(backup.file_of(load_settings().database)) as settings:
        typer.echo(f"Restored {_summary(backup.restore(file, settings.database, settings.home))}.")


@commands.command()
def move(url: Annotated[str, typer.Argument(help="Such as postgresql://quartile@localhost/quartile.")]) -> None:
    """Copy the configured database into a new or empty one. Stop the bot first."""
    from storage.database import backup

    with _writing(backup.file_of(url)) as settings:
        counts = backup.move(settings.database, url)
    typer.echo(f"Copied {_summary(counts)}. Set DATABASE_URL to the new database and start the bot.")


@contextmanager
def _writing(place: Path | None) -> Iterator["Settings"]:
    """Should this process be killed, the next one clears what it left there."""
    from bot.app import prepare_home
    from storage.database.scratch import writing_to

    prepare_home(settings := load_settings())
    with writing_to(place, settings.home) if place else nullcontext():
        yield settings


def _summary(counts: "Counts") -> str:
    return f"{sum(counts.values()):,} rows (subscribers: {counts['subscribers']:,})"
