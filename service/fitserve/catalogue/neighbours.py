"""Nearest neighbours."""

from fitserve.catalogue.entry import Entry, both
from fitserve.catalogue.params import Choice, Param, Real, Whole

ENTRIES = [
    Entry(
        "knn",
        "The vote or mean of the nearest training rows.",
        both("sklearn.neighbors.KNeighbors"),
        {
            "n_neighbors": Param(Whole(), 5),
            "weights": Param(Choice("uniform", "distance"), "uniform"),
            "metric": Param(Choice("minkowski", "euclidean", "manhattan", "chebyshev", "cosine"), "minkowski"),
            "p": Param(Real(1), 2),
            "algorithm": Param(Choice("auto", "ball_tree", "kd_tree", "brute"), "auto"),
            "leaf_size": Param(Whole(), 30),
        },
        sparse=True,
        dense_for=lambda params: params["metric"] == "chebyshev" or params["p"] not in (1, 2),
        faults=lambda params: {
            "the metric 'cosine' needs the algorithm 'auto' or 'brute'": params["metric"] == "cosine"
            and params["algorithm"].endswith("tree")
        },
    )
]
