"""Training, evaluating and predicting."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fitserve.cli.printing import plain, print_evaluation, print_json, print_scores
from fitserve.cli.remote import TABLE_HELP, AsJson, ModelRef, ReadOverrides, connected, pairs, spec_in, table_of
from fitserve.errors import InvalidInput

app = typer.Typer()
TableFile = Annotated[Path, typer.Argument(help=TABLE_HELP, allow_dash=True)]
OptionalTableFile = Annotated[Path | None, typer.Argument(help=TABLE_HELP, allow_dash=True)]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@app.command()
def train(
    file: TableFile,
    target: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="The column to predict.")] = None,
    name: Annotated[str | None, typer.Option(help="The model's name; by default the file's.")] = None,
    estimator: Annotated[str | None, typer.Option(metavar="KIND", help="By default, auto.")] = None,
    task: Annotated[str | None, typer.Option(help="By default it is inferred from the target.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out.")] = None,
    spec: Annotated[Path | None, typer.Option(metavar="FILE", help="A training spec in JSON.")] = None,
    read: ReadOverrides = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a file, and show its scores and verdict."""
    with connected() as client:
        targets = target[0] if target and len(target) == 1 else target
        fields = spec_in(spec) | given(target=targets, name=name, estimator=estimator, task=task, exclude=exclude)
        job = client.submit(table_of(file), read=pairs(read), **fields)
        try:
            model = client.model(str(client.wait(job).model))
        except KeyboardInterrupt:
            print(f"\nThe job goes on. To stop it: fitserve jobs --cancel {job.id}", file=sys.stderr)
            raise typer.Exit(130) from None
        for note in client.dataset(model.info().dataset).notes:
            print(plain(note), file=sys.stderr)
        (print_json if as_json else print_evaluation)(model.evaluate())


@app.command()
def predict(
    model: ModelRef,
    file: OptionalTableFile = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write this CSV or .parquet file.")] = None,
    keep: Annotated[str | None, typer.Option(metavar="A,B", help="Columns to copy into the result.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The probability from which a row is positive.")] = None,
    interval: Annotated[float | None, typer.Option(help="Add intervals with this coverage, such as 0.9.")] = None,
    explain: Annotated[bool | None, typer.Option("--explain", help="Add each column's contribution.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Forecast this many steps, with no FILE.")] = None,
    read: ReadOverrides = None,
    as_json: AsJson = False,
) -> None:
    """Write a prediction for each row of a file to standard output, as CSV."""
    with connected() as client:
        if (file is None) == (horizon is None):
            raise InvalidInput("Give a FILE of rows, or --horizon for a forecast.")
        if as_json and output:
            raise InvalidInput("--json goes to standard output. Leave out --output.")
        rows = table_of(file) if file else b'{"horizon": %d}' % (horizon or 0)
        options = pairs(read) | given(keep=keep, threshold=threshold, interval=interval, explain=explain)
        if as_json:
            print_json(client.model(model).answer(rows, **options).model_dump(exclude_unset=True))
        else:
            client.model(model).predict_to(rows, output or sys.stdout.buffer, **options)


@app.command()
def evaluate(
    model: ModelRef,
    file: OptionalTableFile = None,
    against: Annotated[str | None, typer.Option(metavar="MODEL", help="Compare with this model on FILE.")] = None,
    read: ReadOverrides = None,
    as_json: AsJson = False,
) -> None:
    """Show what training measured, or score a file of new labelled rows."""
    with connected() as client:
        if file:
            scores = client.model(model).score(table_of(file), against=against, **pairs(read))
            (print_json if as_json else print_scores)(scores)
        elif against:
            raise InvalidInput("--against needs a FILE of labelled rows to compare on.")
        else:
            (print_json if as_json else print_evaluation)(client.model(model).evaluate())


@app.command()
def report(
    model: ModelRef,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, NAME-VERSION.html.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save a model's report as one HTML file."""
    with connected() as client:
        exact = client.model(model).info().model
        path = output or Path(f"{exact.replace(':', '-')}.html")
        client.model(exact).save_report(path)
        print_json({"model": exact, "file": path}) if as_json else print(plain(path))
