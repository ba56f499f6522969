"""Linear models."""

from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION, SCALED, Entry, Params
from fitserve.catalogue.params import CLASS_WEIGHT, FLAG, NULL, POSITIVE, Choice, Param, Real, Whole

INTERCEPT = Param(FLAG, True)
TOLERANCE = Param(Real(), 1e-4)


def with_reference_level(params: Params) -> Params:
    """Without a penalty, a full set of one-hot columns repeats the intercept."""
    drop = "first" if params["fit_intercept"] else None
    return SCALED | {"encode": {"kind": "one_hot", "params": {"drop": drop}}}


def ridge_faults(params: Params) -> dict[str, bool]:
    return {
        "`positive` needs the solver 'auto' or 'lbfgs'": params["positive"]
        and params["solver"] not in ("auto", "lbfgs"),
        "the solver 'lbfgs' needs `positive`": params["solver"] == "lbfgs" and not params["positive"],
    }


def logistic_faults(params: Params) -> dict[str, bool]:
    penalty, solver = params["penalty"], params["solver"]
    l1_share = 0 if penalty is None else 1 if penalty == "l1" else params["l1_ratio"]
    return {
        "an L1 penalty needs the solver 'saga' or 'liblinear'": l1_share > 0
        and solver not in ("lbfgs", "saga", "liblinear"),
        "the solver 'liblinear' needs the penalty 'l1' or 'l2'": solver == "liblinear"
        and (not penalty or 0 < l1_share < 1),
    }


COORDINATE_DESCENT = {
    "alpha": Param(Real(), 1.0),
    "fit_intercept": INTERCEPT,
    "positive": Param(FLAG, False),
    "max_iter": Param(Whole(), 1000),
    "tol": TOLERANCE,
    "selection": Param(Choice("cyclic", "random"), "cyclic"),
}

ENTRIES = [
    Entry(
        "linear",
        "Ordinary least squares.",
        {REGRESSION: "sklearn.linear_model.LinearRegression"},
        {"fit_intercept": INTERCEPT, "positive": Param(FLAG, False)},
        preprocessing=with_reference_level,
        dense_for=lambda params: params["positive"],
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
        dense_for=lambda params: params["solver"] in ("svd", "cholesky", "saga"),
        faults=ridge_faults,
    ),
    Entry(
        "lasso",
        "Least squares with an L1 penalty, which sets coefficients to zero.",
        {REGRESSION: "sklearn.linear_model.Lasso"},
        COORDINATE_DESCENT,
        weights=True,
        sparse=True,
    ),
    Entry(
        "elastic_net",
        "Least squares with both penalties; `l1_ratio` is the share of L1.",
        {REGRESSION: "sklearn.linear_model.ElasticNet"},
        COORDINATE_DESCENT | {"l1_ratio": Param(Real(0, 1), 0.5)},
        weights=True,
        sparse=True,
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
        dense_for=lambda params: params["solver"] == "newton-cholesky",
        faults=logistic_faults,
        weights=True,
        sparse=True,
    ),
]
