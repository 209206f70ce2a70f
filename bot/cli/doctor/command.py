"""`quartile doctor`."""

import typer

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def doctor() -> None:
    """Check the set-up and say how to mend it. Changes nothing and costs nothing; exits with 1 on a problem."""
    from bot.app import system_clock
    from bot.cli.doctor.examination import examine

    problems = 0
    for topic, finding in examine(system_clock):
        problems += finding.level == "problem"
        typer.echo(f"{typer.style(f'{finding.level:<8}', _COLOURS[finding.level])} {topic:<10} {finding.text}")
        if finding.remedy:
            typer.echo(f"{'':<19} {finding.remedy}")
    if problems:
        typer.echo(f"\n{problems} problem{'s' * (problems > 1)} to mend.")
        raise typer.Exit(1)
    typer.echo("\nReady for `quartile run`.")
