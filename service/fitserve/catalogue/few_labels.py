"""Classifiers that also learn from rows without a target."""

from fitserve import catalogue
from fitserve.catalogue.entry import CLASSIFICATION, Entry, Params
from fitserve.catalogue.nested import ESTIMATOR
from fitserve.catalogue.params import FRACTION, NULL, POSITIVE, Choice, Param, Real, Whole

GRAPH = {
    "kernel": Param(Choice("rbf", "knn"), "rbf"),
    "gamma": Param(POSITIVE, 20.0),
    "n_neighbors": Param(Whole(), 7),
    "tol": Param(Real(), 1e-3),
}


def graph_limit(params: Params) -> tuple[int, str]:
    return (
        (10_000, "the kernel 'knn' or 'self_training'") if params["kernel"] == "rbf" else (100_000, "'self_training'")
    )


def taught(params: Params) -> tuple[Entry, Params]:
    """The estimator that self-training teaches."""
    return catalogue.find("estimator", params["estimator"]["kind"], CLASSIFICATION), params["estimator"]["params"]


def its_preprocessing(params: Params) -> Params:
    entry, inner = taught(params)
    return entry.preprocessing(inner)


def its_limit(params: Params) -> tuple[int, str] | None:
    entry, inner = taught(params)
    return entry.quadratic(inner)


def its_faults(params: Params) -> dict[str, bool]:
    entry, inner = taught(params)
    return {f"{entry.kind!r} must give probabilities": not entry.probabilities(inner)}


ENTRIES = [
    Entry(
        "label_propagation",
        "Labels flow from the labelled rows to similar unlabelled ones.",
        {CLASSIFICATION: "sklearn.semi_supervised.LabelPropagation"},
        GRAPH | {"max_iter": Param(Whole(), 1000)},
        unlabelled=True,
        quadratic=graph_limit,
    ),
    Entry(
        "label_spreading",
        "Like `label_propagation`, but a row's neighbours may overrule its label, so it bears wrong labels better.",
        {CLASSIFICATION: "sklearn.semi_supervised.LabelSpreading"},
        GRAPH | {"alpha": Param(FRACTION, 0.2), "max_iter": Param(Whole(), 30)},
        unlabelled=True,
        quadratic=graph_limit,
    ),
    Entry(
        "self_training",
        "An estimator labels the unlabelled rows that it is sure of, and learns from them, round by round.",
        {CLASSIFICATION: "sklearn.semi_supervised.SelfTrainingClassifier"},
        {
            "estimator": Param(ESTIMATOR, "logistic"),
            "threshold": Param(Real(0, 1, "[)"), 0.75),
            "criterion": Param(Choice("threshold", "k_best"), "threshold"),
            "k_best": Param(Whole(), 10),
            "max_iter": Param(Whole(0) | NULL, 10),
        },
        preprocessing=its_preprocessing,
        missing=True,
        sparse=True,
        unlabelled=True,
        faults=its_faults,
        quadratic=its_limit,
    ),
]
