"""How columns become numbers: scalers, category encoders and text vectorisers."""

import math
from collections.abc import Callable

from fitserve.catalogue.entry import ANY_TASK, CLASSIFICATION, REGRESSION, Entry, Params
from fitserve.catalogue.params import FLAG, NULL, Choice, ListOf, Param, Real, Whole

MAX_LEVELS = Param(Whole() | NULL, None)
PERCENTILES = ListOf(Real(0, 100), 2, 2)


def rising(name: str) -> Callable[[Params], dict[str, bool]]:
    return lambda params: {f"`{name}` must go from low to high": params[name][0] >= params[name][1]}


ENTRIES = [
    Entry("none", "Leaves numbers as they are.", {ANY_TASK: None}, role="scaler"),
    Entry(
        "standard",
        "Zero mean and unit variance.",
        {ANY_TASK: "sklearn.preprocessing.StandardScaler"},
        {"with_mean": Param(FLAG, True), "with_std": Param(FLAG, True)},
        role="scaler",
    ),
    Entry(
        "center",
        "Zero mean, in the column's own units.",
        {ANY_TASK: "sklearn.preprocessing.StandardScaler"},
        role="scaler",
    ),
    Entry(
        "min_max",
        "The training rows' range becomes `feature_range`.",
        {ANY_TASK: "sklearn.preprocessing.MinMaxScaler"},
        {"feature_range": Param(ListOf(Real(-math.inf), 2, 2), [0, 1]), "clip": Param(FLAG, False)},
        role="scaler",
        faults=rising("feature_range"),
    ),
    Entry(
        "robust",
        "Zero median, and unit distance between the percentiles in `quantile_range`.",
        {ANY_TASK: "sklearn.preprocessing.RobustScaler"},
        {
            "quantile_range": Param(PERCENTILES, [25, 75]),
            "with_centering": Param(FLAG, True),
            "with_scaling": Param(FLAG, True),
            "unit_variance": Param(FLAG, False),
        },
        role="scaler",
        faults=rising("quantile_range"),
    ),
    Entry(
        "one_hot",
        "A 0/1 column for each level, or for the `max_levels` commonest. Other levels are all zeros.",
        {ANY_TASK: None},
        {"max_levels": MAX_LEVELS, "drop": Param(Choice("first", None), None)},
        role="encoder",
    ),
    Entry(
        "ordinal",
        "Each level's place in sorted order, or that of the `max_levels` commonest. Other levels are -1.",
        {ANY_TASK: None},
        {"max_levels": MAX_LEVELS},
        role="encoder",
    ),
    Entry(
        "target",
        "Each level's mean target, shrunk by `smooth`. Training rows get theirs from `cv` inner folds.",
        {CLASSIFICATION: None, REGRESSION: None},
        {"smooth": Param(Choice("auto") | Real(), "auto"), "cv": Param(Whole(2, 100), 5)},
        role="encoder",
    ),
    Entry(
        "tfidf",
        "A TF-IDF column for each of the commonest words.",
        {ANY_TASK: "sklearn.feature_extraction.text.TfidfVectorizer"},
        {
            "max_features": Param(Whole(1, 1_000_000), 20_000),
            "ngram_range": Param(ListOf(Whole(1, 5), 2, 2), [1, 1]),
            "sublinear_tf": Param(FLAG, False),
        },
        role="vectoriser",
        faults=lambda params: {"`ngram_range` must not fall": params["ngram_range"][0] > params["ngram_range"][1]},
    ),
]
