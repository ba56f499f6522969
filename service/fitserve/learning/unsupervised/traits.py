"""What sets each cluster apart, in the table's own units."""

from typing import Any

import numpy as np

from fitserve.learning.context import Fit
from fitserve.learning.data import Problem, Rows
from fitserve.learning.metrics import finite
from fitserve.learning.preparation import Preparation, fit_blocks
from fitserve.learning.unsupervised.view import drawn

MOST_CLUSTERS, MOST_TRAITS, MOST_CELLS = 50, 5, 200_000
FEWEST_ROWS, MOST_ROWS = 200, 5000
FAINTEST = 0.2
AS_THEY_ARE = {
    "impute": "none",
    "scale": {"kind": "none"},
    "encode": {"kind": "one_hot", "params": {"max_levels": 100}},
    "text": {"kind": "tfidf", "params": {"max_features": 300, "binary": True, "use_idf": False, "norm": None}},
}


@np.errstate(all="ignore")
def describe_clusters(problem: Problem, rows: Rows, labels: np.ndarray) -> list[dict[str, Any]]:
    """Each cluster's size and, for the largest, the columns in which its mean is furthest from that of all rows.

    The mean of a level or a word is the share of rows that have it. Means come from a sample of each large cluster.
    """
    clusters, sizes = np.unique(labels, return_counts=True)
    most = int(np.clip(MOST_CELLS // len(problem.columns.features), FEWEST_ROWS, MOST_ROWS))
    everyone = rows[drawn(len(rows), 4 * most, problem.seed)]
    plain = Preparation([block for block, _ in fit_blocks(AS_THEY_ARE, Fit(problem, everyone))])
    matrix, terms = plain.transform(problem.columns, everyone), plain.terms()
    overall, spread = np.nanmean(matrix, axis=0), np.nanstd(matrix, axis=0)
    described = [
        {"cluster": int(cluster), "rows": int(size), "share": float(size / len(rows)), "traits": []}
        for cluster, size in zip(clusters, sizes, strict=True)
    ]
    for place in np.argsort(-sizes, kind="stable")[:MOST_CLUSTERS]:
        members = rows[labels == clusters[place]]
        means = np.nanmean(plain.transform(problem.columns, members[drawn(len(members), most, problem.seed)]), axis=0)
        effects = np.nan_to_num((means - overall) / spread, posinf=0, neginf=0)
        traits: dict[str, dict[str, Any]] = {}
        # Of two levels that tell equally much, the one that the cluster has says more than the one that it lacks.
        for term in np.argsort(-np.abs(effects) - 1e-9 * effects, kind="stable"):
            if abs(effects[term]) < FAINTEST or len(traits) == MOST_TRAITS:
                break
            column, part = terms[term]
            figures = {"mean": finite(means[term]), "overall": finite(overall[term]), "effect": float(effects[term])}
            traits.setdefault(column, {"column": column, "part": part and str(part)} | figures)
        described[place]["traits"] = list(traits.values())
    return described
