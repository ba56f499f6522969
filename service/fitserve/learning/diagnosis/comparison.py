"""Which of two models is better, on rows that neither trained on."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitserve.errors import InvalidInput
from fitserve.learning.diagnosis.fingerprints import seen_in_training
from fitserve.learning.diagnosis.inspection import is_supervised
from fitserve.learning.diagnosis.uncertainty import METHOD, Units, add_intervals, margin, paired_margin
from fitserve.learning.metrics import as_loss, measure
from fitserve.learning.scores import describe
from fitserve.learning.study import ranks
from fitserve.learning.task import Loaded, find_task
from fitserve.learning.tasks.supervised import confront, labelled
from fitserve.schemas.evaluations import Comparison, Scores
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.reader import conform

FEWEST_ROWS = 20
BATCHES = 10


@dataclass(frozen=True)
class Entrant:
    """A model, and the rows in its own column types."""

    model: Loaded
    frame: pl.DataFrame

    @classmethod
    def of(cls, model: Loaded, table: pl.DataFrame) -> "Entrant":
        """From a stored table's rows. The model's `group` and `order_by` come too, where the table has them."""
        frame, spec = conform(table, find_task(model.info.spec.task).scored_columns(model.info)), model.info.spec
        splitting = {name for name in (spec.group, spec.order_by) if name and name in table and name not in frame}
        return cls(model, frame.hstack([table[name] for name in splitting]))

    def take(self, rows: np.ndarray) -> "Entrant":
        return Entrant(self.model, self.frame[rows])

    def score(self, metric: str) -> float:
        value = find_task(self.model.info.spec.task).score(self.model, self.frame).metrics.get(metric)
        return np.nan if value is None else value


def units_in(frame: pl.DataFrame, spec: TrainSpec) -> Units:
    return Units.of(*(ranks(frame, name if name in frame.columns else None) for name in (spec.group, spec.order_by)))


def scores_of(entrant: Entrant) -> Scores:
    """The model's scores on the rows, with intervals where its task allows."""
    model, spec = entrant.model, entrant.model.info.spec
    if not is_supervised(spec):
        return find_task(spec.task).score(model, entrant.frame)
    frame = labelled(model, entrant.frame)
    truth, output = confront(model, frame)
    scores = describe(truth, output)
    add_intervals(scores, truth, output, units_in(frame, spec))
    return scores


def seen_by_any(*entrants: Entrant) -> np.ndarray | None:
    """Whether any of the models trained on each row; None where none of them can tell."""
    marks = [seen for entrant in entrants if (seen := seen_in_training(entrant.model, entrant.frame)) is not None]
    return np.logical_or.reduce(marks) if marks else None


def require_comparable(first: Loaded, second: Loaded) -> None:
    ours, theirs = first.info.spec, second.info.spec
    for field in "task", "targets":
        if getattr(ours, field) != getattr(theirs, field):
            raise InvalidInput(
                f"{first.ref} has the {field} {getattr(ours, field)!r} and {second.ref} has "
                f"{getattr(theirs, field)!r}, so they cannot be compared.",
                loc=("query", "against"),
            )
    if len({isinstance(model.info.classes[0], str) for model in (first, second) if model.info.classes}) > 1:
        raise InvalidInput(f"{first.ref} and {second.ref} have different kinds of labels.", loc=("query", "against"))


def by_rows(first: Entrant, second: Entrant, metric: str) -> tuple[str, float, float, float, str]:
    """The metric that both models have, their scores, the margin of the difference, and the method."""
    pairs = [confront(entrant.model, entrant.frame) for entrant in (first, second)]
    if len({entrant.model.info.spec.positive_label for entrant in (first, second)}) > 1:
        label = first.model.info.spec.positive_label
        truth, classes = pairs[1][0], pairs[1][0].classes
        assert classes is not None
        place = classes.tolist().index(label) if label in classes.tolist() else None
        pairs[1] = replace(truth, positive=place), pairs[1][1]
    scores = [measure(*pair) for pair in pairs]
    metric = metric if all(metric in measured for measured in scores) else "accuracy"
    ours, theirs = (np.nan if measured[metric] is None else float(measured[metric] or 0) for measured in scores)
    units = units_in(first.frame, first.model.info.spec)
    return metric, ours, theirs, paired_margin(metric, pairs[0], pairs[1], units), f"paired {METHOD} over {units.name}"


def by_batches(first: Entrant, second: Entrant, metric: str) -> tuple[str, float, float, float, str]:
    """The same for any task that can score rows, by leaving out one batch of them at a time."""
    units = units_in(first.frame, first.model.info.spec).numbers
    batch = (np.arange(first.frame.height) if units is None else units) % BATCHES
    kept = [np.flatnonzero(batch != number) for number in np.unique(batch)] if batch.any() else []
    gaps = np.array([first.take(rows).score(metric) - second.take(rows).score(metric) for rows in kept])
    half = margin((gaps - gaps.mean()) * (1 - 1 / len(gaps)), heavy_tails=False) if kept else np.nan
    return metric, first.score(metric), second.score(metric), half, f"paired jackknife over {len(kept)} batches"


def compare(first: Entrant, second: Entrant, metric: str) -> Comparison:
    """Both have the same rows, in the same order."""
    require_comparable(first.model, second.model)
    spec, seen = first.model.info.spec, seen_by_any(first, second)
    usable = np.ones(first.frame.height, bool) if seen is None else ~seen
    for name in set(spec.targets) & set(first.frame.columns):
        usable &= first.frame[name].is_not_null().to_numpy()
    rows = np.flatnonzero(usable)
    comparison = Comparison(against=second.model.ref, metric=metric, rows=len(rows), reason="")
    if len(rows) < FEWEST_ROWS:
        comparison.reason = f"Too few unseen rows to compare: {len(rows)} are new to both, and it takes {FEWEST_ROWS}."
        return comparison
    method = by_rows if is_supervised(spec) else by_batches
    comparison.metric, ours, theirs, half, comparison.method = method(first.take(rows), second.take(rows), metric)
    if not np.isfinite([ours, theirs, half]).all():
        comparison.reason = f"The {len(rows):,} unseen rows are too few or too alike to compare {comparison.metric} on."
        return comparison
    difference = ours - theirs
    comparison.score, comparison.against_score, comparison.difference = ours, theirs, difference
    comparison.ci95 = difference - float(half), difference + float(half)
    figures = f"{comparison.metric} is {ours:.4g} against {theirs:.4g} on {len(rows):,} unseen rows"
    if abs(difference) > half + 1e-9 * max(abs(ours), abs(theirs)):
        comparison.better = (first if as_loss(comparison.metric, difference) < 0 else second).model.ref
        comparison.reason = f"{comparison.better} is better: {figures}."
    else:
        comparison.reason = f"Neither is clearly better: {figures}, which chance could explain."
    return comparison
