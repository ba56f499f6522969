"""Each column's contribution to a prediction: its Shapley value, exact where the model allows and sampled elsewhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl
from scipy import sparse

from fitserve.errors import InvalidInput
from fitserve.learning.data import as_pandas
from fitserve.learning.diagnosis.inspection import linear_form, predicts_one_column
from fitserve.learning.diagnosis.reference import reference
from fitserve.learning.output import Output
from fitserve.learning.task import Loaded
from fitserve.schemas.explanations import Explanation

TERMS = "terms.json"
LOC = "query", "explain"
MOST_CONTRIBUTIONS = 2_000_000
WALKS, MOST_CELLS, CELLS_AT_A_TIME = 64, 400_000_000, 4_000_000
MOST_SAMPLED_PREDICTIONS = 2_000_000
SUMMARY_ROWS, SUMMARY_COLUMNS, SUMMARY_WALKS, SUMMARY_CELLS = 100, 100, 12, 1500
LOG_LINKS = "poisson", "gamma", "tweedie"


@dataclass(frozen=True)
class Contributions:
    values: np.ndarray
    """A line for each row and a column for each feature."""
    base: np.ndarray
    explanation: Explanation


def explained_classes(model: Loaded, output: Output) -> np.ndarray | None:
    """For each row, the place of the positive label, or else of the predicted class."""
    classes, positive = model.info.classes, model.info.spec.positive_label
    if classes is None:
        return None
    return output.values if positive is None else np.full(len(output.values), classes.index(positive))


def require_at_most(rows: int, most: int) -> None:
    if not most:
        raise InvalidInput("This model has too many columns to be explained by sampling.", loc=LOC)
    if rows > most:
        raise InvalidInput(f"This model explains at most {most:,} rows at a time, and {rows:,} were sent.", loc=LOC)


def exactly(model: Loaded, frame: pl.DataFrame, classes: np.ndarray | None, terms: dict[str, Any]) -> Contributions:
    estimator, count = model.artifact[-1], len(terms["owners"])
    matrix = model.artifact[:-1].transform(as_pandas(frame))
    by_feature = sparse.csr_array((np.ones(count), (np.arange(count), terms["owners"])), (count, frame.width))
    lines, signs = np.zeros(frame.height, int), np.ones(frame.height)
    if classes is not None:
        lines = np.searchsorted(estimator.classes_, np.array(model.info.classes)[classes])
        if len(estimator.classes_) == 2:
            lines, signs = 0 * lines, 2.0 * lines - 1
    values, base, form = np.empty(frame.shape), np.empty(frame.height), linear_form(estimator)
    for line in np.unique(lines):
        rows = np.flatnonzero(lines == line)
        if form is None:
            shares = estimator.booster_.predict(matrix[rows], pred_contrib=True, num_threads=1)
            shares = sparse.hstack(shares, "csr") if isinstance(shares, list) else sparse.csr_matrix(shares)
            shares = shares[:, line * (count + 1) : (line + 1) * (count + 1)]
            values[rows], base[rows] = (shares[:, :-1] @ by_feature).toarray(), shares[:, -1].toarray().ravel()
        else:
            weights = sparse.diags_array(form[line, 1:]) @ by_feature
            usual = np.array(terms["means"]) @ weights
            values[rows] = (sparse.csr_array(matrix[rows]) @ weights).toarray() - usual
            base[rows] = form[line, 0] + usual.sum()
    method = "TreeSHAP" if form is None else "linear terms, measured from the mean training row"
    return Contributions(
        values * signs[:, None], base * signs, Explanation(method=method, exact=True, scale=exact_scale(model))
    )


def exact_scale(model: Loaded) -> Any:
    estimator, classes = model.info.spec.estimator, model.info.classes
    if classes is None:
        return "log_prediction" if estimator.params.get("objective") in LOG_LINKS else "prediction"
    logistic = estimator.kind in ("logistic", "lightgbm") or estimator.params.get("loss") == "log_loss"
    return "log_odds" if logistic and len(classes) == 2 else "score"


def explained(output: Output, classes: np.ndarray | None) -> np.ndarray:
    """The number that is shared out for each row."""
    if classes is None:
        return output.values
    table = output.scores if output.proba is None else output.proba
    return (output.values == classes).astype(float) if table is None else table[np.arange(len(classes)), classes]


def scale_of(output: Output, classifies: bool) -> Any:
    """What kind of number that is."""
    if not classifies:
        return "prediction"
    return "score" if output.proba is None and output.scores is not None else "probability"


def walk(
    model: Loaded, frame: pl.DataFrame, classes: np.ndarray | None, starts: pl.DataFrame, turns: np.ndarray
) -> np.ndarray:
    """The model's output as each start turns into each row, a column at a time: rows by starts by steps.

    `turns` has, for each start, the step at which each column changes.
    """
    shape = frame.height, starts.height, frame.width + 1
    row, start, step = (places.ravel() for places in np.indices(shape))
    mixed = pl.DataFrame(
        pl.concat([ours, starts[ours.name].cast(ours.dtype, strict=False)]).gather(
            np.where(turns[start, place] < step, row, frame.height + start)
        )
        for place, ours in enumerate(frame)
    )
    return explained(model.output(mixed), None if classes is None else classes[row]).reshape(shape)


def by_sampling(
    model: Loaded, frame: pl.DataFrame, output: Output, classes: np.ndarray | None, walks: int
) -> Contributions:
    """Every row takes the same walks, so that its answer does not depend on the rows sent with it."""
    training, width = reference(model), frame.width
    assert training is not None
    walks = min(walks, training.height, max(2, CELLS_AT_A_TIME // width**2))
    steps = walks * (width + 1)
    require_at_most(frame.height, min(MOST_SAMPLED_PREDICTIONS // steps, MOST_CELLS // (steps * width)))
    # Each order is followed by its reverse, which cancels much of the sampling error.
    forward = np.random.default_rng(0).random((walks, width)).argsort(axis=1)
    turns = np.stack([forward, width - 1 - forward], axis=1).reshape(-1, width)[:walks]
    values, base = np.empty(frame.shape), np.empty(frame.height)
    size = max(1, CELLS_AT_A_TIME // (steps * width))
    for first in range(0, frame.height, size):
        rows = slice(first, first + size)
        path = walk(model, frame[rows], None if classes is None else classes[rows], training.head(walks), turns)
        values[rows] = np.take_along_axis(np.diff(path), turns[None], axis=2).mean(axis=1)
        base[rows] = path[:, :, 0].mean(axis=1)
    method = f"Shapley values, approximated from {walks} training rows and column orders"
    return Contributions(
        values, base, Explanation(method=method, exact=False, scale=scale_of(output, classes is not None))
    )


def explain(model: Loaded, frame: pl.DataFrame, walks: int = WALKS) -> tuple[Contributions, np.ndarray | None]:
    """The contributions, and for a classifier the place of the class that each row's are about."""
    if not predicts_one_column(model.info.spec):
        raise InvalidInput("`explain` needs a classification or regression model with one target.", loc=LOC)
    frame = pl.DataFrame([frame[feature.name] for feature in model.info.features])
    require_at_most(frame.height, MOST_CONTRIBUTIONS // frame.width)
    output, terms = model.output(frame), model.file(TERMS)
    classes = explained_classes(model, output)
    if terms is None or frame.is_empty():
        return by_sampling(model, frame, output, classes, walks), classes
    return exactly(model, frame, classes, orjson.loads(terms)), classes


def typical_contributions(model: Loaded) -> dict[str, float]:
    """The mean size of each column's contribution on a few training rows; nothing where that would be slow."""
    training, exact = reference(model), model.file(TERMS) is not None
    if training is None or not (exact or training.width <= SUMMARY_COLUMNS):
        return {}
    rows = training.tail(SUMMARY_ROWS if exact else min(SUMMARY_ROWS, SUMMARY_CELLS // training.width))
    sizes = np.abs(explain(model, rows, SUMMARY_WALKS)[0].values).mean(axis=0)
    return dict(zip(training.columns, sizes.tolist(), strict=True))
