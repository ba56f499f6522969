"""What a fitted model says about rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

Labels = np.ndarray | list[np.ndarray] | None
"""The classes of one target or of each of several; None in regression."""
TIE = 1e-12


@dataclass(frozen=True)
class Output:
    values: np.ndarray
    """Numbers, or places in the problem's classes."""
    proba: np.ndarray | None = None
    """A column for each of the problem's classes."""
    scores: np.ndarray | None = None
    """The same shape, from a classifier that ranks rows but gives no probabilities."""
    parts: tuple["Output", ...] = ()
    """For several targets, the output for each. `values` then has a column for each."""

    @classmethod
    def stack(cls, parts: Sequence["Output"]) -> "Output":
        """The output for one target or several."""
        return (
            parts[0] if len(parts) == 1 else cls(np.column_stack([part.values for part in parts]), parts=tuple(parts))
        )

    @property
    def each(self) -> tuple["Output", ...]:
        return self.parts or (self,)

    def take(self, rows: np.ndarray | slice) -> "Output":
        proba, scores = (None if part is None else part[rows] for part in (self.proba, self.scores))
        return Output(self.values[rows], proba, scores, tuple(part.take(rows) for part in self.parts))

    @classmethod
    def join(cls, outputs: Sequence["Output"]) -> "Output":
        def joined(parts: list[Any]) -> Any:
            return None if any(part is None for part in parts) else np.concatenate(parts)

        if outputs[0].parts:
            return cls.stack([cls.join(parts) for parts in zip(*(output.parts for output in outputs), strict=True)])
        proba = [output.proba for output in outputs]
        # A fold that saw one class has probabilities, even among folds that have only scores.
        scores = [output.proba if output.scores is None else output.scores for output in outputs]
        values, chances = joined([output.values for output in outputs]), joined(proba)
        return cls(values, chances, joined(scores) if chances is None else None)


def class_arrays(classes: list[Any] | None) -> Labels:
    """A stored model's classes, as `output_of` takes them."""
    if classes is None:
        return None
    return [np.array(labels) for labels in classes] if isinstance(classes[0], list) else np.array(classes)


def widen(columns: np.ndarray, known: np.ndarray, count: int, fill: float) -> np.ndarray:
    """Give classes that a model never saw a column too."""
    if len(known) == count:
        return np.asarray(columns, float)
    wide = np.full((len(columns), count), fill)
    wide[:, known] = columns
    return wide


def output_of(model: Any, matrix: Any, classes: Labels) -> Output:
    """Ask a fitted estimator. `classes` are all of the problem's, sorted and spelled as the estimator knows them."""
    if classes is None:
        values = np.asarray(model.predict(matrix), float)
        return Output(values) if values.ndim == 1 else Output.stack([Output(column) for column in values.T])
    if isinstance(classes, list):
        if isinstance(model, Pipeline):
            model, matrix = model[-1], model[:-1].transform(matrix)
        pairs = zip(model.estimators_, classes, strict=True)
        return Output.stack([output_of(member, matrix, labels) for member, labels in pairs])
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
