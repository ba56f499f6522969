"""Decision trees and forests."""

from dataclasses import replace

from fitserve.catalogue.entry import CLASSIFICATION, FOR_TREES, REGRESSION, Entry, both
from fitserve.catalogue.params import CLASS_WEIGHT, FLAG, FRACTION, NULL, SHARE, Choice, Param, Real, Whole

MAX_FEATURES = Param(Whole() | SHARE | Choice("sqrt", "log2", None), None)
TREES = Param(Whole(1, 100_000), 100)
GROWTH = {
    "max_depth": Param(Whole() | NULL, None),
    "min_samples_split": Param(Whole(2) | SHARE, 2),
    "min_samples_leaf": Param(Whole() | FRACTION, 1),
    "min_weight_fraction_leaf": Param(Real(0, 0.5), 0.0),
    "max_features": MAX_FEATURES,
    "max_leaf_nodes": Param(Whole(2) | NULL, None),
    "min_impurity_decrease": Param(Real(), 0.0),
    "ccp_alpha": Param(Real(), 0.0),
}
CLASSIFYING = {"criterion": Param(Choice("gini", "entropy", "log_loss"), "gini"), "class_weight": CLASS_WEIGHT}
REGRESSING = {"criterion": Param(Choice("squared_error", "absolute_error", "poisson"), "squared_error")}
FOREST = GROWTH | {
    "n_estimators": TREES,
    "bootstrap": Param(FLAG, True),
    "oob_score": Param(FLAG, False),
    "max_samples": Param(Whole() | SHARE | NULL, None),
}
FOREST_BY_TASK = {
    CLASSIFICATION: CLASSIFYING
    | {
        "max_features": MAX_FEATURES.defaulting("sqrt"),
        "class_weight": Param(CLASS_WEIGHT.values | Choice("balanced_subsample"), None),
    },
    REGRESSION: REGRESSING | {"max_features": MAX_FEATURES.defaulting(1.0)},
}
RANDOM_FOREST = Entry(
    "random_forest",
    "The mean of trees grown on bootstrap samples.",
    both("sklearn.ensemble.RandomForest"),
    FOREST,
    FOREST_BY_TASK,
    preprocessing=lambda params: FOR_TREES,
    weights=True,
    missing=True,
    sparse=True,
    faults=lambda params: {
        f"`{name}` needs `bootstrap`": params[name] and not params["bootstrap"] for name in ("oob_score", "max_samples")
    },
)

ENTRIES = [
    Entry(
        "decision_tree",
        "One decision tree.",
        both("sklearn.tree.DecisionTree"),
        GROWTH | {"splitter": Param(Choice("best", "random"), "best")},
        {CLASSIFICATION: CLASSIFYING, REGRESSION: REGRESSING},
        preprocessing=lambda params: FOR_TREES,
        weights=True,
        missing=True,
        sparse=True,
    ),
    RANDOM_FOREST,
    replace(
        RANDOM_FOREST,
        kind="extra_trees",
        summary="The mean of trees that split at random thresholds.",
        classes=both("sklearn.ensemble.ExtraTrees"),
        params=FOREST | {"bootstrap": Param(FLAG, False)},
    ),
]
