"""Steps, which transform the whole matrix after imputing, encoding and scaling."""

import math
from typing import Any

from fitserve.catalogue.columns import PERCENTILES, rising
from fitserve.catalogue.entry import ANY_TASK, CLASSIFICATION, REGRESSION, Entry, Params
from fitserve.catalogue.nested import ESTIMATOR
from fitserve.catalogue.params import FLAG, FRACTION, NULL, POSITIVE, Choice, Param, Real, Whole

COMPONENTS = Param(Whole() | NULL, None)
SHARE_OF_VARIANCE = Param(Whole() | FRACTION | NULL, None)
GAMMA = Param(POSITIVE | NULL, None)
WITHOUT_IMPORTANCES = "knn", "mlp", "naive_bayes", "hist_gradient_boosting", "bagging", "voting", "stacking"


def step(kind: str, summary: str, path: str, params: dict[str, Param], **abilities: Any) -> Entry:
    return Entry(kind, summary, {ANY_TASK: f"sklearn.{path}"}, params, role="step", **abilities)


def supervised(path: str) -> dict[str, str | None]:
    return dict.fromkeys((CLASSIFICATION, REGRESSION), f"sklearn.feature_selection.{path}")


def pca_faults(params: Params) -> dict[str, bool]:
    count, solver = params["n_components"], params["svd_solver"]
    return {
        f"the solver {solver!r} needs a whole `n_components`": solver in ("arpack", "randomized")
        and not isinstance(count, int | None)
    }


def selection_faults(params: Params) -> dict[str, bool]:
    kind, inner = params["estimator"]["kind"], params["estimator"]["params"]
    opaque = kind in WITHOUT_IMPORTANCES or kind.startswith("one_vs") or inner.get("probability")
    return {f"{kind!r} has no coefficients or importances": opaque or inner.get("kernel", "linear") != "linear"}


def lle_faults(params: Params) -> dict[str, bool]:
    count, method = params["n_components"], params["method"]
    least = {"hessian": count * (count + 3) // 2 + 1, "modified": count}.get(method, 1)
    return {f"the method {method!r} needs `n_neighbors` of at least {least}": params["n_neighbors"] < least}


ENTRIES = [
    step(
        "normalize",
        "Scales each row to unit norm.",
        "preprocessing.Normalizer",
        {"norm": Param(Choice("l2", "l1", "max"), "l2")},
        sparse=True,
    ),
    step(
        "whiten",
        "Uncorrelated columns of unit variance. Directions in which the rows do not vary are dropped.",
        "decomposition.PCA",
        {"n_components": SHARE_OF_VARIANCE},
    ),
    step(
        "polynomial",
        "Powers and products of the columns.",
        "preprocessing.PolynomialFeatures",
        {"degree": Param(Whole(1, 1000), 2), "interaction_only": Param(FLAG, False), "include_bias": Param(FLAG, True)},
    ),
    step(
        "rbf_features",
        "Gaussian similarity to `n_components` training rows, by the Nyström method.",
        "kernel_approximation.Nystroem",
        {"gamma": GAMMA, "n_components": Param(Whole(1, 20_000), 100)},
        sparse=True,
        densifies=True,
    ),
    step(
        "clip_outliers",
        "Holds each column between two percentiles of its training rows. Columns of two values are left alone.",
        "preprocessing.FunctionTransformer",
        {"quantile_range": Param(PERCENTILES, [1, 99])},
        faults=rising("quantile_range"),
    ),
    Entry(
        "select_k_best",
        "Keeps the `k` columns that tell most about the target, each taken alone.",
        supervised("SelectKBest"),
        {"k": Param(Whole() | Choice("all"), 10)},
        {
            CLASSIFICATION: {"score_func": Param(Choice("f_classif", "mutual_info_classif", "chi2"), "f_classif")},
            REGRESSION: {"score_func": Param(Choice("f_regression", "mutual_info_regression"), "f_regression")},
        },
        role="step",
        sparse=True,
        dense_for=lambda params: params["score_func"].startswith("mutual_info"),
    ),
    Entry(
        "select_from_model",
        "Keeps the columns to which an estimator gives the largest coefficients or importances.",
        supervised("SelectFromModel"),
        {
            "estimator": Param(ESTIMATOR, "extra_trees"),
            "threshold": Param(Real(-math.inf) | Choice("mean", "median", None), None),
            "max_features": COMPONENTS,
        },
        role="step",
        sparse=True,
        faults=selection_faults,
    ),
    step(
        "pca",
        "Principal components. A fraction as `n_components` keeps that share of the variance.",
        "decomposition.PCA",
        {
            "n_components": Param(SHARE_OF_VARIANCE.values | Choice("mle"), None),
            "whiten": Param(FLAG, False),
            "svd_solver": Param(Choice("auto", "full", "covariance_eigh", "arpack", "randomized"), "auto"),
        },
        inverse=True,
        faults=pca_faults,
    ),
    step(
        "incremental_pca",
        "Principal components, found one batch of rows at a time.",
        "decomposition.IncrementalPCA",
        {"n_components": COMPONENTS, "whiten": Param(FLAG, False), "batch_size": COMPONENTS},
        inverse=True,
        faults=lambda params: {
            "`batch_size` must be at least `n_components`": (params["batch_size"] or math.inf)
            < (params["n_components"] or 0)
        },
    ),
    step(
        "kernel_pca",
        "Principal components in the space of a kernel. Its memory grows with the square of the rows.",
        "decomposition.KernelPCA",
        {
            "n_components": COMPONENTS,
            "kernel": Param(Choice("linear", "rbf", "poly", "sigmoid", "cosine"), "linear"),
            "gamma": GAMMA,
            "degree": Param(Whole(1, 100), 3),
            "coef0": Param(Real(-math.inf), 1.0),
            "alpha": Param(Real(), 1.0),
            "fit_inverse_transform": Param(FLAG, False),
            "eigen_solver": Param(Choice("auto", "dense", "arpack", "randomized"), "auto"),
        },
        sparse=True,
        densifies=True,
        quadratic=lambda params: (20_000, "'rbf_features' and then 'pca'"),
    ),
    step(
        "svd",
        "Truncated singular value decomposition: like `pca` without centring, so it takes wide sparse columns.",
        "decomposition.TruncatedSVD",
        {
            "n_components": Param(Whole(), 2),
            "algorithm": Param(Choice("randomized", "arpack"), "randomized"),
            "n_iter": Param(Whole(0, 1000), 5),
        },
        inverse=True,
        sparse=True,
        densifies=True,
    ),
    step(
        "lle",
        "Locally linear embedding.",
        "manifold.LocallyLinearEmbedding",
        {
            "n_components": Param(Whole(), 2),
            "n_neighbors": Param(Whole(), 5),
            "reg": Param(Real(), 1e-3),
            "method": Param(Choice("standard", "modified", "hessian", "ltsa"), "standard"),
            "eigen_solver": Param(Choice("auto", "dense", "arpack"), "auto"),
        },
        faults=lle_faults,
        quadratic=lambda params: (50_000, "'pca'"),
    ),
]
