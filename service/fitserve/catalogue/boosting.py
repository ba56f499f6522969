"""Gradient boosting."""

from fitserve.catalogue.entry import CLASSIFICATION, FOR_TREES, REGRESSION, Entry, Params, both
from fitserve.catalogue.params import CLASS_WEIGHT, FLAG, FRACTION, NULL, POSITIVE, SHARE, Choice, Param, Real, Whole
from fitserve.catalogue.trees import GROWTH, TREES

RATE = Param(POSITIVE, 0.1)
VALIDATION = Param(FRACTION, 0.1)
# Histogram boosting splits on at most 255 categories.
NATIVE_CATEGORIES: Params = FOR_TREES | {"encode": {"kind": "ordinal", "params": {"max_levels": 250}}}

ENTRIES = [
    Entry(
        "gradient_boosting",
        "Boosted trees with exact splits. `n_iter_no_change` stops early.",
        both("sklearn.ensemble.GradientBoosting"),
        GROWTH
        | {
            "n_estimators": TREES,
            "learning_rate": RATE,
            "max_depth": GROWTH["max_depth"].defaulting(3),
            "subsample": Param(SHARE, 1.0),
            "n_iter_no_change": Param(Whole() | NULL, None),
            "validation_fraction": VALIDATION,
            "tol": Param(Real(), 1e-4),
        },
        {
            CLASSIFICATION: {"loss": Param(Choice("log_loss", "exponential"), "log_loss")},
            REGRESSION: {
                "loss": Param(Choice("squared_error", "absolute_error", "huber", "quantile"), "squared_error"),
                "alpha": Param(FRACTION, 0.9),
            },
        },
        preprocessing=lambda params: FOR_TREES | {"impute": "median"},
        weights=True,
        sparse=True,
        splits_rows=lambda params: params["n_iter_no_change"] is not None,
    ),
    Entry(
        "hist_gradient_boosting",
        "Boosted trees on binned columns; quick on large tables.",
        both("sklearn.ensemble.HistGradientBoosting"),
        {
            "max_iter": TREES,
            "learning_rate": RATE,
            "max_leaf_nodes": Param(Whole(2) | NULL, 31),
            "max_depth": GROWTH["max_depth"],
            "min_samples_leaf": Param(Whole(), 20),
            "l2_regularization": Param(Real(), 0.0),
            "max_features": Param(SHARE, 1.0),
            "max_bins": Param(Whole(2, 255), 255),
            "early_stopping": Param(FLAG | Choice("auto"), "auto"),
            "n_iter_no_change": Param(Whole(), 10),
            "validation_fraction": VALIDATION,
            "tol": Param(Real(), 1e-7),
        },
        {
            CLASSIFICATION: {"class_weight": CLASS_WEIGHT},
            REGRESSION: {
                "loss": Param(
                    Choice("squared_error", "absolute_error", "gamma", "poisson", "quantile"), "squared_error"
                ),
                "quantile": Param(FRACTION | NULL, None),
            },
        },
        preprocessing=lambda params: NATIVE_CATEGORIES,
        weights=True,
        missing=True,
        categories=True,
        splits_rows=lambda params: params["early_stopping"] is True,
        faults=lambda params: {
            "the loss 'quantile' needs `quantile`": params.get("loss") == "quantile" and params["quantile"] is None
        },
    ),
    Entry(
        "lightgbm",
        "LightGBM's boosted trees.",
        both("lightgbm.LGBM"),
        {
            "n_estimators": TREES,
            "learning_rate": RATE,
            "num_leaves": Param(Whole(2, 131_072), 31),
            "max_depth": Param(Whole(-1), -1),
            "min_child_samples": Param(Whole(0), 20),
            "min_child_weight": Param(Real(), 1e-3),
            "min_split_gain": Param(Real(), 0.0),
            "subsample": Param(SHARE, 1.0),
            "subsample_freq": Param(Whole(0), 0),
            "colsample_bytree": Param(SHARE, 1.0),
            "reg_alpha": Param(Real(), 0.0),
            "reg_lambda": Param(Real(), 0.0),
            "max_bin": Param(Whole(2, 65_535), 255),
            "extra_trees": Param(FLAG, False),
        },
        {
            CLASSIFICATION: {"class_weight": CLASS_WEIGHT},
            REGRESSION: {"objective": Param(Choice("l2", "l1", "huber", "poisson", "gamma", "tweedie", None), None)},
        },
        preprocessing=lambda params: NATIVE_CATEGORIES,
        weights=True,
        missing=True,
        update=True,
        sparse=True,
        categories=True,
    ),
]
