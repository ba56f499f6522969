"""One class outnumbers another so far that accuracy misleads."""

import numpy as np

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.fit import tests
from fitserve.learning.diagnosis.targets import by_target
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

NOTED_RATIO, HARMFUL_RATIO, LEAST_RECALL = 3, 8, 0.3


def recall_of(run: Run, label: int) -> float | None:
    said = [output.values[run.study.problem.take(rows).y == label] for rows, output in tests(run)]
    return float(np.mean(np.concatenate(said) == label)) if any(map(len, said)) else None


def advice(run: Run, trained: Trained) -> str:
    params, binary = run.choice.recipe["estimator"]["params"], run.study.spec.positive_label is not None
    ideas = ["set `class_weight` to `balanced`"] * (params.get("class_weight", "absent") is None)
    ideas += ["predict with a lower `threshold`"] * (binary and "brier" in trained.evaluation.train.metrics)
    more = " or ".join(ideas or ["collect more of its rows"])
    return f"Go by recall, precision or balanced accuracy, not accuracy. To find more of the small class, {more}."


@advisory
@by_target
def check(run: Run, trained: Trained) -> Check | None:
    truth = run.study.problem.take(run.study.training)
    if truth.classes is None:
        return None
    sizes = np.bincount(truth.y, truth.weights, len(truth.classes))
    small, large, labels = np.where(sizes > 0, sizes, np.inf).argmin(), sizes.argmax(), truth.classes.tolist()
    ratio, shares = sizes[large] / sizes[small], sizes / sizes.sum()
    if ratio < NOTED_RATIO:
        return None
    message = f"{labels[large]!r} is {shares[large]:.1%} of the training rows and {labels[small]!r} only "
    message += f"{shares[small]:.1%}."
    recall = recall_of(run, int(small))
    if recall is not None:
        message += f" The model finds {recall:.0%} of the latter on unseen rows."
    harmful = ratio >= HARMFUL_RATIO and recall is not None and recall < LEAST_RECALL
    return Check(
        code="class_imbalance",
        severity="warning" if harmful else "info",
        columns=run.study.spec.targets,
        message=message,
        advice=advice(run, trained),
    )
