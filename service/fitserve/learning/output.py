"""What a fitted model says about rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.utils import _safe_indexing

TIE = 1e-12


@dataclass(frozen=True)
class Output:
    values: np.ndarray
    """Numbers, or places in the problem's classes."""
    proba: np.ndarray | None = None
    """A column for each of the problem's classes."""
    scores: np.ndarray | None = None
    """The same shape, from a classifier that ranks rows but gives no probabilities."""

    def take(self, rows: np.ndarray | slice) -> "Output":
        return Output(self.values[rows], *(None if part is None else part[rows] for part in (self.proba, self.scores)))

    @classmethod
    def join(cls, outputs: Sequence["Output"]) -> "Output":
        def joined(parts: list[Any]) -> Any:
            return None if any(part is None for part in parts) else np.concatenate(parts)

        return cls(*(joined([getattr(output, name) for output in outputs]) for name in ("values", "proba", "scores")))


def widen(columns: np.ndarray, known: np.ndarray, count: int, fill: float) -> np.ndarray:
    """Give classes that a model never saw a column too."""
    if len(known) == count:
        return np.asarray(columns, float)
    wide = np.full((len(columns), count), fill)
    wide[:, known] = columns
    return wide


def output_of(model: Any, matrix: Any, classes: np.ndarray | None) -> Output:
    """Ask a fitted estimator. `classes` are all of the problem's, sorted and spelled as the estimator knows them."""
    if classes is None:
        return Output(np.asarray(model.predict(matrix), float))
    known = np.searchsorted(classes, model.classes_)
    if hasattr(model, "predict_proba"):
        proba = widen(model.predict_proba(matrix)[:, : len(known)], known, len(classes), 0.0)
        if isinstance(model, FixedThresholdClassifier):
            place = np.searchsorted(classes, model.pos_label)
            return Output(np.where(proba[:, place] >= model.threshold, place, 1 - place), proba)
        values = proba.argmax(axis=1)
        # Where probabilities tie or saturate, an estimator may decide by its scores or by the last class.
        tied = np.flatnonzero(np.count_nonzero(proba >= proba[np.arange(len(proba)), values, None] - TIE, axis=1) > 1)
        if len(tied):
            values[tied] = np.searchsorted(classes, model.predict(_safe_indexing(matrix, tied)))
        return Output(values, proba)
    values = np.searchsorted(classes, model.predict(matrix))
    if not hasattr(model, "decision_function"):
        return Output(values)
    scores = model.decision_function(matrix)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return Output(values, scores=widen(scores[:, -len(known) :], known, len(classes), -np.inf))
