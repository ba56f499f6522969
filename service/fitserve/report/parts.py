"""What a report is made from, and what it is made of. All text is escaped when the page is written."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from markupsafe import Markup

from fitserve.schemas.evaluations import Evaluation
from fitserve.schemas.models import Model
from fitserve.serving.package import PREDICTIONS

FIGURE = re.compile(r"[-+±–]|\d|$")


@dataclass(frozen=True)
class Subject:
    model: Model
    evaluation: Evaluation
    file: Callable[[str], bytes | None]
    """Gives one of the model's stored files."""
    analyses: Sequence[dict[str, Any]] = ()
    """The results of its analyses, oldest first."""
    contributions: dict[str, float] = field(default_factory=dict)
    """The mean size of each column's contribution to a prediction."""

    def unseen_predictions(self) -> pl.DataFrame:
        """Those for the holdout, or where the table has no such rows, those of the folds."""
        content = self.file(PREDICTIONS)
        if content is None:
            return pl.DataFrame()
        lines = pl.read_parquet(content).drop_nulls("prediction")
        holdout = lines.filter(split="holdout")
        return holdout if holdout.height else lines

    def latest(self, kind: str, per: str = "kind") -> list[dict[str, Any]]:
        """The newest result of this kind of analysis, for each value of the field `per`."""
        return list({result[per]: result for result in self.analyses if result["kind"] == kind}.values())


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup
    caption: str = ""
    wide: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    """Without one, each row is a name and some words."""
    rows: Sequence[Sequence[Any]]
    """Numbers are formatted, and None is a dash."""
    title: str = ""
    caption: str = ""

    def worded(self) -> list[bool]:
        """Whether each column holds words, which are set flush left, or figures."""
        columns = zip(*self.rows, strict=True) if self.rows else [()] * len(self.header)
        return [
            place == 0 or any(isinstance(cell, str) and not FIGURE.match(cell) for cell in cells)
            for place, cells in enumerate(columns)
        ]


@dataclass(frozen=True)
class Section:
    place: int
    """Sections go in this order: scores are at 10, predictions at 30, columns at 50 and the recipe at 90."""
    title: str
    blocks: Sequence[Chart | Table | None] = field(default_factory=list)
    """None is skipped."""
    text: str = ""


def shown(value: Any) -> str:
    """A value as a reader wants it: about four digits, with thousands marked."""
    if value is None:
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) < 1e-15:
        return "0"
    if isinstance(value, int) or 999.9 < abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) <= 1 else f"{value:.3g}" if abs(value) < 1 else f"{value:#.4g}"


def settings_text(value: Any) -> str:
    """Parameters, or one's value, on a line."""
    if isinstance(value, dict) and "kind" in value:
        return value["kind"] + (f" ({settings_text(value['params'])})" if value.get("params") else "")
    if isinstance(value, dict):
        return ", ".join(f"{name} = {settings_text(inner)}" for name, inner in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(settings_text, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else "none" if value is None else str(value)


METRIC_NAMES = {
    "roc_auc": "ROC AUC",
    "r2": "R²",
    "smape": "sMAPE",
    "brier": "Brier score",
    "mcc": "Matthews correlation",
    **{name: name.upper() for name in ("f1", "rmse", "mse", "mae", "mape", "mase")},
}


def metric_name(metric: str | None) -> str:
    return METRIC_NAMES.get(str(metric), str(metric).replace("_", " ").capitalize())
