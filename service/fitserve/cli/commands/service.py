"""Running the service."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from fitserve.settings import Settings

app = typer.Typer()
DataDir = Annotated[Path | None, typer.Option(help="Folder for the database, tables, models and key.")]


def settings_from(**options: Any) -> "Settings":
    """The options that were given, over the FITSERVE_* variables."""
    # Each process computes on one thread unless a job gives it more. Libraries read these as they load.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    from pydantic import ValidationError

    from fitserve.settings import Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"FITSERVE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise typer.BadParameter("; ".join(faults)) from error


def share_metrics(settings: "Settings") -> None:
    """Give the workers a folder for their counts, before the library loads. It is swept up once they are all gone."""
    from fitserve.store.presence import Presence

    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(Presence(settings.data_dir.resolve() / "run").folder)


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="Address to listen on; 127.0.0.1 by default.")] = None,
    port: Annotated[int | None, typer.Option(help="Port to listen on; 8000 by default.")] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool | None, typer.Option("--demo", help="Train two example models.")] = None,
    jobs: Annotated[bool | None, typer.Option("--jobs/--no-jobs", help="Also run jobs, as by default.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes that answer requests; 1 by default.")] = None,
) -> None:
    """Start the API and its worker. Every option is also a FITSERVE_* variable."""
    settings = settings_from(host=host, port=port, data_dir=data_dir, demo=demo, jobs=jobs, workers=workers)
    if settings.workers > 1:
        share_metrics(settings)
    elif settings.jobs:
        from fitserve.worker.forkserver import start_forkserver

        start_forkserver()
    from fitserve import server

    server.serve(settings)


@app.command()
def worker(data_dir: DataDir = None) -> None:
    """Run jobs without serving requests."""
    settings = settings_from(data_dir=data_dir)
    from fitserve import server

    server.work(settings)
