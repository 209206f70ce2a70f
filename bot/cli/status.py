"""The command that shows the operator how the bot is doing."""

import typer


def status() -> None:
    """Show subscribers, waiting work, sources and what has been spent."""
    from bot.cli.overview import overview
    from bot.settings import Settings
    from bot.wiring import open_app

    with open_app(Settings.load()) as app:
        typer.echo(overview(app))
