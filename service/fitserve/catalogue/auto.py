"""The default estimator."""

from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION, Entry

ENTRIES = [
    Entry(
        "auto",
        "Picks among several estimators by cross-validation.",
        {CLASSIFICATION: None, REGRESSION: None},
        weights=True,
        missing=True,
    )
]
