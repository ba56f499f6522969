"""Anomaly detection."""

from fitserve.catalogue.entry import Entry
from fitserve.catalogue.params import FLAG, NULL, POSITIVE, SHARE, Choice, Param, Real, Whole
from fitserve.catalogue.unlabelled import ANOMALY_DETECTION

OUTLIER_SHARE = Real(0, 0.5, "(]")
CONTAMINATION = Param(Choice("auto") | OUTLIER_SHARE, "auto")

ENTRIES = [
    Entry(
        "auto",
        "An isolation forest that flags the rows whose scores stand out from the rest.",
        {ANOMALY_DETECTION: None},
        {"contamination": CONTAMINATION},
    ),
    Entry(
        "isolation_forest",
        "A row is odd if few random cuts set it apart.",
        {ANOMALY_DETECTION: "sklearn.ensemble.IsolationForest"},
        {
            "n_estimators": Param(Whole(1, 100_000), 100),
            "max_samples": Param(Choice("auto") | Whole() | SHARE, "auto"),
            "contamination": CONTAMINATION,
            "max_features": Param(Whole() | SHARE, 1.0),
            "bootstrap": Param(FLAG, False),
        },
    ),
    Entry(
        "one_class_svm",
        "A row is odd if it lies outside a boundary round the rest. It flags `contamination`, or else about `nu`.",
        {ANOMALY_DETECTION: "sklearn.svm.OneClassSVM"},
        {
            "kernel": Param(Choice("rbf", "linear", "poly", "sigmoid"), "rbf"),
            "degree": Param(Whole(1, 20), 3),
            "gamma": Param(Choice("scale", "auto") | POSITIVE, "scale"),
            "coef0": Param(Real(-float("inf")), 0.0),
            "tol": Param(POSITIVE, 1e-3),
            "nu": Param(SHARE, 0.5),
            "max_iter": Param(Whole(-1), -1),
            "contamination": Param(OUTLIER_SHARE | NULL, None),
        },
        quadratic=lambda params: (50_000, "'isolation_forest'"),
    ),
    Entry(
        "local_outlier_factor",
        "A row is odd if its surroundings are emptier than those of its neighbours.",
        {ANOMALY_DETECTION: "sklearn.neighbors.LocalOutlierFactor"},
        {
            "n_neighbors": Param(Whole(), 20),
            "metric": Param(Choice("minkowski", "euclidean", "manhattan", "chebyshev", "cosine"), "minkowski"),
            "p": Param(Real(1), 2),
            "contamination": CONTAMINATION,
        },
        quadratic=lambda params: (100_000, "'isolation_forest'"),
    ),
]
