"""What an estimator recorded while it learned: importances, losses and out-of-bag predictions."""

from typing import Any

import numpy as np

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.inspection import owners, unwrapped
from fitserve.learning.fitting import Single
from fitserve.learning.metrics import finite, measure
from fitserve.learning.output import Output, widen
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Importance, Scores


def importances(fitted: Single, features: list[Feature]) -> list[Importance] | None:
    model = unwrapped(fitted.model)
    # LightGBM's own attribute counts splits, which favours columns of many values.
    boosted = hasattr(model, "booster_")
    gains = model.booster_.feature_importance("gain") if boosted else getattr(model, "feature_importances_", None)
    if gains is None or (places := owners(fitted.preparation, features)) is None:
        return None
    totals = np.bincount(places, np.nan_to_num(gains), len(features))
    shares = totals / (totals.sum() or 1)
    return [Importance(name=features[place].name, value=shares[place]) for place in np.argsort(-shares, kind="stable")]


def losses(model: Any, *attributes: str) -> list[float | None] | None:
    values: Any = next((getattr(model, name) for name in attributes if hasattr(model, name)), [])
    # Histogram boosting records scores, which are the losses negated.
    sign = -1 if hasattr(model, "validation_score_") else 1
    return [finite(sign * value) for value in values] or None


def out_of_bag(run: Run) -> Scores | None:
    """A bootstrap knows nothing of groups or time, so with either of them its score would flatter."""
    fitted, study = run.scored.fitted, run.study
    if not isinstance(fitted, Single) or not hasattr(fitted.model, "oob_score_") or study.problem.constrained:
        return None
    model = fitted.model
    if hasattr(model, "oob_decision_function_") and isinstance(fitted.classes, np.ndarray):
        known = np.searchsorted(fitted.classes, model.classes_)
        proba = widen(model.oob_decision_function_, known, len(fitted.classes), 0.0)
        output, scored = Output(proba.argmax(axis=1), proba), proba.sum(axis=1) > 0
    elif hasattr(model, "oob_prediction_"):
        predicted = model.oob_prediction_.reshape(len(study.training), -1)
        output, scored = Output.stack([Output(column) for column in predicted.T]), predicted.any(axis=1)
        # A row that every member drew is given 0, which is no prediction.
        for drawn in model.estimators_samples_ if not scored.all() else []:
            scored |= np.bincount(drawn, minlength=len(scored)) == 0
    else:
        return None
    rows = np.flatnonzero(scored)
    return Scores(rows=len(rows), metrics=measure(study.problem.take(study.training[rows]), output.take(rows)))


@advisory
def add(run: Run, trained: Trained) -> None:
    fitted, evaluation = run.served.fitted, trained.evaluation
    if isinstance(fitted, Single):
        evaluation.feature_importances = importances(fitted, trained.info.features)
        evaluation.loss_curve = losses(unwrapped(fitted.model), "loss_curve_", "train_score_")
        evaluation.validation_loss_curve = losses(fitted.model, "validation_score_")
        evaluation.oob = out_of_bag(run)
