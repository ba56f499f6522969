"""Looking after a store. These commands read the same FITSERVE_* variables as the service."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fitserve.cli.commands.service import DataDir, settings_from
from fitserve.errors import FitserveError

app = typer.Typer()


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (FitserveError, OSError) as error:
        sys.exit(str(error))


@app.command()
def check(data_dir: DataDir = None) -> None:
    """Verify every stored table and model. The exit status is 1 if any is damaged or must be trained again."""
    settings = settings_from(data_dir=data_dir)
    from fitserve import maintenance

    checked = faulty = 0
    with plain_errors():
        for name, fault in maintenance.check(settings):
            checked, faulty = checked + 1, faulty + bool(fault)
            if fault:
                print(f"{name}: {fault}", flush=True)
    print(f"Checked {checked:,} datasets and models; {faulty:,} need attention.")
    raise typer.Exit(min(faulty, 1))


@app.command()
def backup(folder: Annotated[Path, typer.Argument(help="A folder to make.")], data_dir: DataDir = None) -> None:
    """Copy the database, tables, models and keys into a new folder. The service may be running."""
    settings = settings_from(data_dir=data_dir)
    from fitserve import maintenance

    with plain_errors():
        print(f"Copied {maintenance.backup(settings, folder):,} datasets and models to {folder}.")


@app.command()
def restore(folder: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Fill an empty store from a backup."""
    settings = settings_from(data_dir=data_dir)
    from fitserve import maintenance

    with plain_errors():
        print(f"Restored {maintenance.restore(settings, folder):,} datasets and models.")
