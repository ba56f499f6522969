"""The scores of a model that ignores the features."""

import numpy as np

from fitserve.learning.data import Problem, Rows, Truth
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output
from fitserve.learning.scores import fold_statistics
from fitserve.learning.study import Study
from fitserve.schemas.common import Metrics
from fitserve.schemas.evaluations import Baseline


def constant_output(truth: Truth, count: int) -> Output:
    """The mean or the class frequencies of `truth`, for `count` rows."""
    if truth.parts:
        return Output.stack([constant_output(part, count) for part in truth.parts])
    if truth.classes is None:
        return Output(np.full(count, np.average(truth.y, weights=truth.weights)))
    sizes = np.bincount(truth.y, truth.weights, len(truth.classes))
    return Output(np.full(count, sizes.argmax()), np.tile(sizes / sizes.sum(), (count, 1)))


def constant_metrics(problem: Problem, train: Rows, test: Rows) -> Metrics:
    return measure(problem.take(test), constant_output(problem.take(train), len(test)))


def baseline(study: Study) -> Baseline:
    folds = [constant_metrics(study.problem, split.training(), split.test) for split in study.splits]
    cv = fold_statistics(folds) if folds else None
    if len(study.holdout):
        return Baseline(
            scored_on="holdout", metrics=constant_metrics(study.problem, study.training, study.holdout), cv=cv
        )
    if cv:
        return Baseline(scored_on="cv", metrics={name: figures.mean for name, figures in cv.items()}, cv=cv)
    return Baseline(scored_on="train", metrics=constant_metrics(study.problem, study.training, study.training))
