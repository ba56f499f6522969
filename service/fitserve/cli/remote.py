"""What the commands that call a service share."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from fitserve.cli.printing import plain
from fitserve.errors import FitserveError, InvalidInput, Unauthorized, Unavailable

if TYPE_CHECKING:
    from fitserve.client import Client

FAILED, REFUSED, UNREACHABLE = 1, 2, 3

ModelRef = Annotated[str, typer.Argument(metavar="MODEL", help="name, name:3 or name@alias.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ReadOverrides = Annotated[
    list[str] | None, typer.Option("--read", metavar="NAME=VALUE", help="How to read the file, as in dayfirst=true.")
]
TABLE_HELP = "A CSV, JSON, Parquet or xlsx file, or - for standard input."


def stop(message: str, code: int) -> NoReturn:
    print(f"Error: {plain(message)}", file=sys.stderr)
    raise typer.Exit(code)


@contextmanager
def connected() -> Iterator["Client"]:
    """A client whose errors end the command with one line and a true exit code."""
    from fitserve.client import Client

    try:
        with Client() as client:
            yield client
            sys.stdout.flush()
    except Unauthorized:
        stop("The service needs a valid key. Set FITSERVE_API_KEY.", REFUSED)
    except FitserveError as error:
        stop(error.detail, UNREACHABLE if isinstance(error, Unavailable) else REFUSED if error.status < 500 else FAILED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(141) from None
    except OSError as error:
        stop(f"{error.filename}: {error.strerror}." if error.filename else str(error), REFUSED)


def table_of(file: Path) -> Path | bytes:
    return sys.stdin.buffer.read() if str(file) == "-" else file


def pairs(given: list[str] | None) -> dict[str, Any]:
    for pair in given or []:
        if "=" not in pair:
            raise InvalidInput(f"Write {pair!r} as NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in given or [])


def spec_in(file: Path | None) -> dict[str, Any]:
    try:
        spec = json.loads(file.read_bytes()) if file else {}
    except ValueError as error:
        raise InvalidInput(f"{file} is not valid JSON: {error}.") from error
    if not isinstance(spec, dict):
        raise InvalidInput(f"{file} must hold one JSON object.")
    return spec
