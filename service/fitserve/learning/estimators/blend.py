"""A blend: the weighted mean of calibrated members, calibrated once more.

The arithmetic is written once, as chains. Choosing, fitting and the artifact all run those.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import FeatureUnion, Pipeline

from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Columns, Problem, Rows, Truth
from fitserve.learning.estimators.chains import Chain, as_steps, ending_in, line, through
from fitserve.learning.fitting import Fitted, Single, fit_single
from fitserve.learning.output import Output, output_of
from fitserve.learning.resolving import resolve_recipe

ROWS_AT_ONCE = 4096
LEAST_PROBABILITY = 1e-15
RESPONSES = "predict_proba", "decision_function", "predict"


def some_rows(problem: Problem, rows: Rows, most: int | None) -> Rows:
    """A seeded sample of about `most` rows, in their order, that leaves out no class."""
    if most is None or len(rows) <= most:
        return rows
    kept = np.zeros(len(rows), bool)
    kept[np.random.default_rng(problem.seed).choice(len(rows), most, replace=False, shuffle=False)] = True
    truth = problem.truth
    if truth is not None and truth.classes is not None:
        labels = truth.y[rows]
        for label in np.flatnonzero(np.bincount(labels[kept], minlength=len(truth.classes)) < 10):
            kept[np.flatnonzero(labels == label)[:10]] = True
    return rows[kept]


def member_fit(member: Params, fit: Fit) -> tuple[Fit, Chain]:
    """The rows and target that a member learns, and the way back from that target to the real one."""
    fit = replace(fit, rows=some_rows(fit.problem, fit.rows, member["max_rows"]))
    if not member.get("log_target"):
        return fit, []
    assert fit.y is not None and fit.problem.truth is not None
    # arcsinh is a logarithm that zero and negative values survive.
    unit = float(np.median(np.abs(fit.y[fit.y != 0]))) / 4 if fit.y.any() else 1.0
    y = np.arcsinh(fit.problem.truth.y / unit)
    back: Chain = [
        methodcaller("clip", y[fit.rows].min() - 0.5, y[fit.rows].max() + 0.5),
        np.sinh,
        partial(np.multiply, unit),
    ]
    return replace(fit, problem=replace(fit.problem, truth=replace(fit.problem.truth, y=y))), back


def response_of(model: Any) -> str:
    return next(name for name in RESPONSES if hasattr(model, name))


def as_shares(known: np.ndarray, count: int, probabilities: bool) -> Chain:
    """From a classifier's columns for the classes that it knows to one for every class, on the scale of 0 to 1."""
    spread = np.eye(count)[known]
    if probabilities:
        return [] if len(known) == count else [methodcaller("dot", spread)]
    slopes = np.diff(spread, axis=0) if len(known) == 2 else spread
    return [methodcaller("reshape", -1, len(slopes)), methodcaller("dot", slopes), *line(0.5, spread.sum(axis=0) / 2)]


def reading(model: Any, fit: Fit) -> Chain:
    """From a model's response to a column of numbers, or to a share for each class."""
    if fit.classes is None:
        return [methodcaller("reshape", -1, 1)]
    known = np.searchsorted(fit.classes, model.classes_)
    return as_shares(known, len(fit.classes), response_of(model) == "predict_proba")


def by_class(intercept: float, count: int) -> np.ndarray:
    """An intercept belongs to the second of two classes."""
    return np.array([0.0, intercept]) if count == 2 else np.zeros(count)


def calibrating(calibration: Params, count: int | None) -> Chain:
    """A line for numbers. For classes, a line through the logarithm of shares, which `floor` straightens near zero."""
    if count is None:
        return line(calibration["slope"], calibration["intercept"])
    logits = line(calibration["slope"], by_class(calibration["intercept"], count))
    return [partial(np.multiply, 1 / calibration["floor"]), np.arcsinh, *logits, partial(softmax, axis=1)]


@dataclass
class Member:
    single: Single
    chain: Chain
    """From the model's response to a column of numbers, or a share for each class."""

    def says(self, columns: Columns, rows: Rows) -> np.ndarray:
        respond = getattr(self.single.model, response_of(self.single.model))
        pieces = np.array_split(rows, 1 + len(rows) // ROWS_AT_ONCE)
        responses = [respond(self.single.preparation.transform(columns, piece)) for piece in pieces]
        return through(self.chain, np.concatenate(responses).astype(float, copy=False))


def fit_member(member: Params, fit: Fit, fitter: Callable[[Recipe, Fit], Single] = fit_single) -> Member:
    fit, back = member_fit(member, fit)
    single = fitter(resolve_recipe(member, fit.problem.task), fit)
    return Member(single, [*reading(single.model, fit), *back])


@dataclass
class Mixer:
    """From what the members say to the blend's answer."""

    parts: list[Chain]
    """For each member, its calibration and weight."""
    head: Any
    """A library model of the members' parts, side by side."""
    classes: np.ndarray | None

    @classmethod
    def of(cls, params: Params, truth: Truth, classes: np.ndarray | None) -> "Mixer":
        """`truth` is that of the training rows."""
        members, count = params["members"], None if classes is None else len(classes)
        total = sum(member["weight"] for member in members)
        parts: list[Chain] = [
            [*calibrating(m["calibration"], count), partial(np.multiply, m["weight"] / total)] for m in members
        ]
        slope, intercept = params["calibration"]["slope"], params["calibration"]["intercept"]
        summed: Chain = [methodcaller("reshape", -1, len(members), count or 1), methodcaller("sum", axis=1)]
        if count is None:
            head = ending_in(LinearRegression(), summed, coef_=np.array([slope]), intercept_=intercept)
            return cls(parts, head, None)
        sizes = np.bincount(truth.y, truth.weights, count)
        slopes = slope * np.eye(count)
        intercepts = by_class(intercept, count) - params["balance"] * np.log(np.where(sizes > 0, sizes, sizes.max()))
        if count == 2:
            slopes, intercepts = np.diff(slopes, axis=0), np.diff(intercepts)
        summed += [partial(np.maximum, LEAST_PROBABILITY), np.log]
        head = ending_in(LogisticRegression(), summed, coef_=slopes, intercept_=intercepts, classes_=classes)
        if params["threshold"] is not None and truth.positive is not None and classes is not None:
            head = FixedThresholdClassifier(head, threshold=params["threshold"], pos_label=classes[truth.positive])
            head.estimator_ = head.estimator
        return cls(parts, head, classes)

    def output(self, said: list[np.ndarray]) -> Output:
        parts = [through(part, values) for part, values in zip(self.parts, said, strict=True)]
        return output_of(self.head, np.hstack(parts), self.classes)


@dataclass
class Blend:
    members: list[Member]
    mixer: Mixer

    def output(self, columns: Columns, rows: Rows) -> Output:
        return self.mixer.output([member.says(columns, rows) for member in self.members])

    def export(self, sample: pd.DataFrame) -> Any:
        branches = []
        for place, (member, part) in enumerate(zip(self.members, self.mixer.parts, strict=True)):
            respond = getattr(member.single.export(sample), response_of(member.single.model))
            branches.append((f"member_{place}", Pipeline(as_steps([respond, *member.chain, *part]))))
        head = self.mixer.head
        blend = Pipeline([("members", FeatureUnion(branches)), *getattr(head, "estimator_", head).steps])
        if not isinstance(head, FixedThresholdClassifier):
            return blend
        decided = FixedThresholdClassifier(blend, threshold=head.threshold, pos_label=head.pos_label)
        decided.estimator_ = blend
        return decided


@dataclass
class Constant:
    """The mean or the class frequencies, whatever the row."""

    model: Any
    classes: np.ndarray | None

    def output(self, columns: Columns, rows: Rows) -> Output:
        return output_of(self.model, rows[:, None], self.classes)

    def export(self, sample: pd.DataFrame) -> Any:
        return self.model


def fit_blend(recipe: Recipe, fit: Fit) -> Fitted:
    params, truth = recipe["estimator"]["params"], fit.problem.take(fit.rows)
    if not params["members"] or not np.ptp(truth.y):
        model = DummyRegressor() if fit.classes is None else DummyClassifier()
        return Constant(model.fit(fit.rows[:, None], fit.y, fit.weights), fit.classes)
    return Blend([fit_member(member, fit) for member in params["members"]], Mixer.of(params, truth, fit.classes))


FITTERS = {"blend": fit_blend}
