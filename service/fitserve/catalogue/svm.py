"""Support vector machines."""

import math

from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION, SCALE_TARGET, Entry, Params
from fitserve.catalogue.linear import INTERCEPT, TOLERANCE
from fitserve.catalogue.params import CLASS_WEIGHT, FLAG, POSITIVE, Choice, Param, Real, Whole


def linear_faults(params: Params) -> dict[str, bool]:
    l1, loss, dual = params.get("penalty") == "l1", params["loss"], params["dual"]
    return {
        "the penalty 'l1' needs the loss 'squared_hinge'": l1 and loss == "hinge",
        "the penalty 'l1' cannot be `dual`": l1 and dual is True,
        f"the loss {loss!r} needs `dual`": dual is False and not loss.startswith("squared"),
    }


ENTRIES = [
    Entry(
        "linear_svm",
        "A linear support vector machine; quick on many rows.",
        {CLASSIFICATION: "sklearn.svm.LinearSVC", REGRESSION: "sklearn.svm.LinearSVR"},
        {
            "C": Param(POSITIVE, 1.0),
            "fit_intercept": INTERCEPT,
            "intercept_scaling": Param(POSITIVE, 1.0),
            "dual": Param(FLAG | Choice("auto"), "auto"),
            "max_iter": Param(Whole(), 1000),
            "tol": Param(POSITIVE, TOLERANCE.default),
        },
        {
            CLASSIFICATION: {
                "penalty": Param(Choice("l2", "l1"), "l2"),
                "loss": Param(Choice("squared_hinge", "hinge"), "squared_hinge"),
                "multi_class": Param(Choice("ovr", "crammer_singer"), "ovr"),
                "class_weight": CLASS_WEIGHT,
            },
            REGRESSION: SCALE_TARGET
            | {
                "epsilon": Param(Real(), 0.0),
                "loss": Param(Choice("epsilon_insensitive", "squared_epsilon_insensitive"), "epsilon_insensitive"),
            },
        },
        weights=True,
        sparse=True,
        probabilities=lambda params: False,
        faults=linear_faults,
    ),
    Entry(
        "svm",
        "A support vector machine with a kernel. `probability` calibrates its scores on inner folds.",
        {CLASSIFICATION: "sklearn.svm.SVC", REGRESSION: "sklearn.svm.SVR"},
        {
            "C": Param(POSITIVE, 1.0),
            "kernel": Param(Choice("rbf", "linear", "poly", "sigmoid"), "rbf"),
            "degree": Param(Whole(0, 100), 3),
            "gamma": Param(Choice("scale", "auto") | Real(), "scale"),
            "coef0": Param(Real(-math.inf), 0.0),
            "shrinking": Param(FLAG, True),
            "max_iter": Param(Whole(-1), -1),
            "tol": Param(POSITIVE, 1e-3),
        },
        {
            CLASSIFICATION: {
                "probability": Param(FLAG, False),
                "break_ties": Param(FLAG, False),
                "class_weight": CLASS_WEIGHT,
            },
            REGRESSION: SCALE_TARGET | {"epsilon": Param(Real(), 0.1)},
        },
        weights=True,
        sparse=True,
        probabilities=lambda params: params["probability"],
        splits_rows=lambda params: params.get("probability", False),
        quadratic=lambda params: (200_000, "'linear_svm' after the step 'rbf_features'"),
    ),
]
