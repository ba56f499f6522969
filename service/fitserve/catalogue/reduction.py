"""Reduction: the steps that shorten rows, as models of their own, and t-SNE."""

from dataclasses import replace

from fitserve.catalogue import steps
from fitserve.catalogue.entry import ANY_TASK, Entry
from fitserve.catalogue.params import POSITIVE, Choice, Param, Real, Whole
from fitserve.catalogue.unlabelled import DISTANCE, REDUCTION

STEPS = {entry.kind: entry for entry in steps.ENTRIES}


def as_estimator(kind: str, **changes: object) -> Entry:
    step = STEPS[kind]
    own = {"role": "estimator", "classes": {REDUCTION: step.classes[ANY_TASK]}}
    return replace(step, **own | changes)  # type: ignore[arg-type]


ENTRIES = [
    Entry(
        "auto",
        "The principal components that keep 95% of the variance, streamed where the table is too large for memory.",
        {REDUCTION: None},
        {"n_components": steps.SHARE_OF_VARIANCE.defaulting(0.95)},
        inverse=True,
    ),
    as_estimator("pca"),
    as_estimator("incremental_pca", update=True),
    as_estimator("kernel_pca", inverse=True, quadratic=lambda params: (10_000, "'pca', after the step 'rbf_features'")),
    as_estimator("svd"),
    as_estimator("lle"),
    Entry(
        "tsne",
        "A picture in which near rows stay near. Distances between its groups mean little.",
        {REDUCTION: "sklearn.manifold.TSNE"},
        {
            "n_components": Param(Whole(1, 3), 2),
            "perplexity": Param(POSITIVE, 30.0),
            "early_exaggeration": Param(Real(1), 12.0),
            "learning_rate": Param(Choice("auto") | POSITIVE, "auto"),
            "max_iter": Param(Whole(250), 1000),
            "metric": DISTANCE,
            "init": Param(Choice("pca", "random"), "pca"),
            "angle": Param(Real(0, 1), 0.5),
        },
        quadratic=lambda params: (30_000, "'pca'"),
    ),
]
