"""Models, jobs and keys."""

import sys
from enum import StrEnum
from typing import Annotated, Any, cast

import typer

from fitserve.cli.printing import print_items, print_json, print_table
from fitserve.cli.remote import AsJson, ModelRef, connected

app = typer.Typer()
keys = typer.Typer(help="List, create and revoke keys.")
app.add_typer(keys, name="keys")


class Role(StrEnum):
    predict = "predict"
    train = "train"
    admin = "admin"


@app.command()
def models(
    name: Annotated[str | None, typer.Argument(help="List this model's versions.")] = None, as_json: AsJson = False
) -> None:
    """List the models, or the versions of one."""
    with connected() as client:
        print_items(
            client.models(name), as_json, "model", "task", "estimator", "metric", "score", "aliases", "created_at"
        )


@app.command()
def promote(
    model: ModelRef,
    alias: Annotated[str, typer.Option(help="The alias to move.")] = "production",
    as_json: AsJson = False,
) -> None:
    """Point @production, which the bare name follows, at a version."""
    with connected() as client:
        promoted = client.model(model).promote(alias)
        print_json(promoted) if as_json else print(f"{promoted.name}@{alias} is now {promoted.model}")


@app.command()
def jobs(
    state: Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="Stop this job.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs, or cancel one."""
    with connected() as client:
        found = [client.cancel(cancel)] if cancel else client.jobs(cast(Any, state), limit)
        if as_json:
            return print_json(found)
        outcomes = (job.error.detail if job.error else job.model or f"{job.progress.fraction:.0%}" for job in found)
        rows = (
            (job.id, job.kind, job.name, job.state, job.created_at, end)
            for job, end in zip(found, outcomes, strict=True)
        )
        print_table(("id", "kind", "name", "state", "created_at", "outcome"), rows)


@keys.callback(invoke_without_command=True)
def list_keys(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        with connected() as client:
            print_items(client.keys(), as_json, "id", "role", "prefix", "created_at")


@keys.command()
def create(
    role: Role,
    prefix: Annotated[str, typer.Option(help="It reaches only names that start so.")] = "",
    as_json: AsJson = False,
) -> None:
    """Make a key and print it. It is shown only once."""
    with connected() as client:
        made = client.create_key(role.value, prefix)
        print(f"Made key {made.id}.", file=sys.stderr)
        print_json(made) if as_json else print(made.key)


@keys.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Refuse a key from now on."""
    with connected() as client:
        client.revoke_key(key_id)
