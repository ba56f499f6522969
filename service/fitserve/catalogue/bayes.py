"""Naive Bayes."""

import math

from fitserve.catalogue.entry import CLASSIFICATION, Entry
from fitserve.catalogue.params import NULL, ListOf, Param, Real

ENTRIES = [
    Entry(
        "naive_bayes",
        "Gaussian naive Bayes: within a class, each column is taken as normal and independent.",
        {CLASSIFICATION: "sklearn.naive_bayes.GaussianNB"},
        {"var_smoothing": Param(Real(), 1e-9), "priors": Param(ListOf(Real(0, 1), 2, 1000) | NULL, None)},
        weights=True,
        update=True,
        faults=lambda params: {"`priors` must add up to 1": not math.isclose(sum(params["priors"] or [1]), 1)},
    )
]
