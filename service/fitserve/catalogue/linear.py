"""Linear models."""

from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION, SCALED, Entry, Params
from fitserve.catalogue.params import CLASS_WEIGHT, FLAG, NULL, POSITIVE, Choice, Param, Real, Whole

INTERCEPT = Param(FLAG, True)
TOLERANCE = Param(Real(), 1e-4)


def with_reference_level(params: Params) -> Params:
    """Without a penalty, a full set of one-hot columns repeats the intercept."""
    drop = "first" if params["fit_intercept"] else None
    return SCALED | {"encode": {"kind": "one_hot", "params": {"drop": drop}}}


ENTRIES = [
    Entry(
        "linear",
        "Ordinary least squares.",
        {REGRESSION: "sklearn.linear_model.LinearRegression"},
        {"fit_intercept": INTERCEPT, "positive": Param(FLAG, False)},
        preprocessing=with_reference_level,
        weights=True,
        sparse=True,
    ),
    Entry(
        "ridge",
        "Least squares with an L2 penalty.",
        {REGRESSION: "sklearn.linear_model.Ridge", CLASSIFICATION: "sklearn.linear_model.RidgeClassifier"},
        {
            "alpha": Param(Real(), 1.0),
            "fit_intercept": INTERCEPT,
            "positive": Param(FLAG, False),
            "solver": Param(Choice("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"), "auto"),
            "max_iter": Param(Whole() | NULL, None),
            "tol": TOLERANCE,
        },
        {CLASSIFICATION: {"class_weight": CLASS_WEIGHT}},
        weights=True,
        sparse=True,
        probabilities=lambda params: False,
    ),
    Entry(
        "logistic",
        "Logistic regression; softmax for more than two classes. `penalty: null` turns the penalty off.",
        {CLASSIFICATION: "sklearn.linear_model.LogisticRegression"},
        {
            "C": Param(POSITIVE, 1.0),
            "penalty": Param(Choice("l2", "l1", "elasticnet", None), "l2"),
            "l1_ratio": Param(Real(0, 1), 0.0),
            "fit_intercept": INTERCEPT,
            "solver": Param(Choice("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"), "lbfgs"),
            "max_iter": Param(Whole(), 100),
            "tol": TOLERANCE,
            "class_weight": CLASS_WEIGHT,
        },
        preprocessing=lambda params: SCALED if params["penalty"] else with_reference_level(params),
        weights=True,
        sparse=True,
    ),
]
