"""Replies as text for a terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fitserve.schemas.evaluations import Evaluation, NewScores

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(value: Any) -> str:
    """A value on one line. Names and labels cannot steer the terminal."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    return "" if value is None else CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value))


def print_json(reply: Any) -> None:
    from pydantic_core import to_json

    print(to_json(reply, indent=2).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_items(items: Sequence[Any], as_json: bool, *fields: str) -> None:
    if as_json:
        print_json(items)
    else:
        print_table(fields, ([getattr(item, field) for field in fields] for item in items))


def print_wrapped(text: str) -> None:
    print(textwrap.fill(plain(text), min(shutil.get_terminal_size().columns, 110), subsequent_indent="  "))


def spans(scores: Any) -> dict[str, str]:
    intervals = getattr(scores, "ci95", None) or {}
    return {name: " to ".join(map(plain, ends)) for name, ends in intervals.items() if ends}


def print_metrics(columns: dict[str, dict[str, Any]], first: str | None = None) -> None:
    columns = {title: figures for title, figures in columns.items() if figures}
    names = sorted(dict.fromkeys(name for figures in columns.values() for name in figures), key=lambda n: n != first)
    print_table(["", *columns], ([name, *(figures.get(name) for figures in columns.values())] for name in names))


def print_evaluation(evaluation: "Evaluation") -> None:
    holdout, cv, baseline = evaluation.holdout, evaluation.cv, evaluation.baseline
    positive = "" if evaluation.positive_label is None else f", positive label {evaluation.positive_label!r}"
    print(plain(f"{evaluation.model}: {evaluation.task}{positive}"), end="\n\n")
    folds = (
        {name: f"{plain(f.mean)} ± {plain(f.std)}" for name, f in cv.metrics.items() if f.mean is not None}
        if cv
        else {}
    )
    columns: dict[str, dict[str, Any]] = {
        f"holdout ({holdout.rows if holdout else 0:,} rows)": holdout.metrics if holdout else {},
        "95% interval": spans(holdout),
        "cross-validation": folds,
        "training": evaluation.train.metrics,
        "baseline": baseline.metrics if baseline else {},
    }
    print_metrics(columns, evaluation.metric)
    if evaluation.search:
        print_wrapped(f"Best parameters: {evaluation.search.best_params}")
    warnings = sum(check.severity == "warning" for check in evaluation.checks)
    if warnings or baseline:
        print(f"\nVerdict: {warnings or 'no'} warning{'s' * (warnings != 1)}.")
    for check in evaluation.checks:
        print_wrapped(f"- {check.severity}, {check.code}: {check.message} {check.advice}")


def print_scores(scores: "NewScores") -> None:
    print(f"{scores.model} on {scores.rows:,} rows", end="\n\n")
    print_metrics({"score": scores.metrics, "95% interval": spans(scores)})
    reply = scores.model_dump()
    notes = list(scores.warnings)
    if seen := reply.get("rows_seen_in_training"):
        notes.append(f"{seen:,} of these rows were seen in training.")
    if drifted := [column["column"] for column in reply.get("drift") or [] if column["drifted"]]:
        notes.append(f"Drifted since training: {plain(drifted)}.")
    if comparison := reply.get("comparison"):
        verdict = f"{comparison['better']} is better" if comparison["better"] else "neither model is clearly better"
        notes.append(f"The difference in {comparison['metric']} is {plain(comparison['difference'])}: {verdict}.")
    for note in notes:
        print_wrapped(f"- {note}")
