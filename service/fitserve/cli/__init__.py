"""The command line. Each module of `commands` has a Typer `app`, and imports what is heavy only when it runs."""

import typer

from fitserve.discovery import discover

app = typer.Typer(
    help="Train, score and serve scikit-learn models.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in discover("fitserve.cli.commands", "app"):
    app.add_typer(commands)
