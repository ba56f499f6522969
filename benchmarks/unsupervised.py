"""Times each task without labels through HTTP, beside the bare library call, on a small and a large table."""

import io
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import markdown, publish, service
from mlxtend.frequent_patterns import association_rules, fpgrowth
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.ensemble import IsolationForest
from sklearn.manifold import TSNE
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

QUICK = "--quick" in sys.argv
SMALL, RUNS = 500, 1 if QUICK else 2
LABELLED = 100

# The task, the kind, the library's class, the parameters of both, and the large table's rows and columns.
CASES: list[tuple[str, str, Any, dict[str, Any], int, int]] = [
    ("clustering", "kmeans", KMeans, {"n_clusters": 30}, 100_000, 20),
    ("clustering", "gaussian_mixture", GaussianMixture, {"n_components": 20}, 40_000, 20),
    ("clustering", "hdbscan", HDBSCAN, {"min_cluster_size": 20}, 15_000, 10),
    ("anomaly_detection", "isolation_forest", IsolationForest, {"contamination": 0.02}, 300_000, 20),
    ("reduction", "pca", PCA, {"n_components": 10}, 300_000, 100),
    ("reduction", "pca", PCA, {"n_components": 10, "svd_solver": "randomized"}, 300_000, 100),
    ("reduction", "incremental_pca", IncrementalPCA, {"n_components": 10}, 300_000, 100),
    ("reduction", "tsne", TSNE, {"max_iter": 500}, 1500, 20),
    ("association_rules", "fp_growth", None, {"min_support": 0.005, "min_confidence": 0.5}, 200_000, 100),
    ("classification", "label_spreading", LabelSpreading, {"kernel": "knn"}, 30_000, 20),
]


def table(task: str, rows: int, columns: int) -> pd.DataFrame:
    """Eight overlapping groups of rows. As baskets, each group favours some items."""
    random = np.random.default_rng(0)
    groups = random.integers(0, 8, rows)
    if task == "association_rules":
        liking = np.where(random.random((8, columns)) < 0.06, 0.5, 0.01)
        return pd.DataFrame(random.random((rows, columns)) < liking[groups]).add_prefix("item")
    frame = pd.DataFrame(random.normal(size=(8, columns))[groups] + random.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(label=pd.Series(groups[:LABELLED], dtype="Int64")) if task == "classification" else frame


def bare_call(task: str, made: Any, params: dict[str, Any], frame: pd.DataFrame) -> Callable[[], Any]:
    if task == "association_rules":
        support, confidence = params.values()
        return lambda: association_rules(fpgrowth(frame, support), len(frame), min_threshold=confidence)
    x, model = frame.filter(like="x").to_numpy(), made(**params)
    model.set_params(**{name: 0 for name in model.get_params() if name == "random_state"})
    if task == "classification":
        y = frame.label.fillna(-1).to_numpy(int)
        return lambda: model.fit(StandardScaler().fit_transform(x), y)
    return lambda: (model.fit_transform if task == "reduction" else model.fit_predict)(
        StandardScaler().fit_transform(x)
    )


def best_time(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    warnings.simplefilter("ignore")
    lines, datasets = [], {}
    with service() as server:

        def train(spec: dict[str, Any]) -> None:
            job = server.http.post("/train", params={"wait": 120}, json=spec).json()
            assert job.get("state") == "succeeded", job

        for task, kind, made, params, large, columns in CASES:
            for rows in [SMALL] if QUICK else [SMALL, large]:
                frame = table(task, rows, columns)
                if (key := (task, rows, columns)) not in datasets:
                    frame.to_parquet(file := io.BytesIO(), compression=None, use_dictionary=False)
                    datasets[key] = server.upload(file.getvalue())
                spec = {"dataset": datasets[key], "task": task, "estimator": {"kind": kind, "params": params}}
                spec |= {"target": "label", "holdout": None, "cv": None} if task == "classification" else {}
                ours, bare = best_time(lambda spec=spec: train(spec)), best_time(bare_call(task, made, params, frame))
                goal = "" if bare < 1 else "met" if ours <= 1.2 * bare else "missed"
                lines.append(
                    [
                        f"`{kind}`" + (", randomised" if "svd_solver" in params else ""),
                        f"{rows:,} × {columns}",
                        f"{bare:.2f}",
                        f"{ours:.2f}",
                        f"{ours / bare:.2f}",
                        goal,
                    ]
                )
                print(*lines[-1], flush=True)
    publish(
        "unsupervised.md", "unsupervised", markdown(["kind", "table", "bare, s", "HTTP, s", "ratio", "goal"], lines)
    )


if __name__ == "__main__":
    main()
