"""Clustering."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from fitserve.catalogue.unlabelled import CLUSTERING
from fitserve.errors import JobFailed
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Truth
from fitserve.learning.estimators.clusterers import MOST_BATCH_RESTARTS, MOST_ROWS_IN_ONE_BATCH, NOISE
from fitserve.learning.output import Output
from fitserve.learning.preparation import prepare
from fitserve.learning.runner import Runner
from fitserve.learning.study import Choice, Study, recipe_of
from fitserve.learning.unsupervised.base import Unsupervised
from fitserve.learning.unsupervised.geometry import MOST_POINTS_DRAWN, distances, points, silhouette
from fitserve.learning.unsupervised.rows import labelled_places
from fitserve.learning.unsupervised.running import with_estimator
from fitserve.learning.unsupervised.traits import describe_clusters
from fitserve.learning.unsupervised.trials import Seen, Sketch, blind
from fitserve.learning.unsupervised.view import MOST_ROWS_COMPARED, View, drawn
from fitserve.schemas.common import Metrics
from fitserve.schemas.evaluations import Candidate, Check, Evaluation, SearchResult
from fitserve.schemas.spec import TrainSpec

AGAINST_LABELS = {"adjusted_rand": adjusted_rand_score, "normalized_mutual_info": normalized_mutual_info_score}
RESTARTS = 4
WEAK_SILHOUETTE, MUCH_NOISE = 0.25, 0.5


def try_counts(shared: tuple[Recipe, Fit], counts: range) -> list[float | None]:
    """The silhouette of k-means for each number of clusters. They share one matrix and its distances."""
    recipe, fit = shared
    matrix = prepare(recipe, fit)[1]
    between = distances(matrix)
    models = (KMeans(count, n_init=RESTARTS, random_state=fit.problem.seed) for count in counts)
    return [silhouette(between, model.fit(matrix, sample_weight=fit.weights).labels_) for model in models]


class Clustering(Unsupervised):
    name = CLUSTERING

    def metrics(self, spec: TrainSpec) -> list[str]:
        likelihood = ["bic"] * (spec.estimator.kind == "gaussian_mixture")
        return ["silhouette", *likelihood, *(AGAINST_LABELS if spec.targets else ())]

    def automatic(self, study: Study, runner: Runner) -> Choice:
        recipe, problem = recipe_of(study.spec), blind(study.problem)
        rows = study.training[drawn(len(study.training), MOST_ROWS_COMPARED, problem.seed)]
        most = min(study.spec.estimator.params["max_clusters"], max(2, len(rows) // 2))
        shares = [range(2 + start, most + 1, runner.cores) for start in range(min(runner.cores, most - 1))]
        scores: dict[int, float | None] = {}
        for counts, found in runner.map(try_counts, (recipe, Fit(problem, rows)), shares):
            scores |= dict(zip(counts, found, strict=True))
        ranked = sorted((k for k in scores if scores[k] is not None), key=lambda k: (-round(scores[k] or 0, 9), k))
        if not ranked:
            raise JobFailed("The rows are too few or too alike to form two clusters.")
        candidates = [
            Candidate(params={"n_clusters": k}, mean=scores[k], rank=ranked.index(k) + 1) for k in sorted(ranked)
        ]
        restarts = 10 if len(study.training) <= MOST_ROWS_IN_ONE_BATCH else MOST_BATCH_RESTARTS
        best = {"n_clusters": ranked[0]}
        chosen = with_estimator(study.spec, "kmeans", best | {"n_init": restarts})
        return Choice(chosen, biased=True, search=SearchResult(best_params=best, candidates=candidates))

    def apply(self, view: View) -> Output:
        model = view.model
        if view.training_places is not None and hasattr(model, "labels_"):
            return Output(model.labels_[view.training_places].astype(np.int64))
        if hasattr(model, "stands_in_"):
            gaps, nearest = (part[:, 0] for part in model.kneighbors(view.matrix))
            labels = model.labels_[nearest].astype(np.int64)
            if hasattr(model, "reach_"):
                labels[gaps > model.reach_[np.searchsorted(model.classes_, labels)]] = NOISE
            return Output(labels)
        if hasattr(model, "predict_proba"):
            proba = model.predict_proba(view.matrix)
            return Output(proba.argmax(axis=1), proba)
        return Output(model.predict(view.matrix).astype(np.int64))

    def fields(self, output: Output) -> dict[str, Any]:
        return {"predictions": output.values} | ({} if output.proba is None else {"probabilities": output.proba})

    def measure(self, view: View, output: Output, truth: Truth) -> Metrics:
        labels, model = output.values, view.model
        members = np.flatnonzero(labels != NOISE)
        some = members[drawn(len(members), MOST_ROWS_COMPARED)]
        metrics: Metrics = {
            "silhouette": silhouette(distances(view.matrix[some]), labels[some]) if len(some) else None,
            "clusters": int(np.count_nonzero(np.bincount(labels[members]))),
        }
        if hasattr(model, "reach_"):
            metrics["noise"] = 1 - len(members) / len(labels)
        if hasattr(model, "inertia_") and view.training_places is not None:
            metrics["inertia"] = model.inertia_
        if hasattr(model, "bic"):
            metrics["bic"] = model.bic(view.matrix)
        if truth.classes is not None:
            known = labelled_places(truth)
            for name, score in AGAINST_LABELS.items():
                metrics[name] = float(score(truth.y[known], labels[known])) if len(known) else None
        return metrics

    def sketch(self, seen: Seen) -> Sketch:
        labels, some = seen.output.values, drawn(len(seen.rows), MOST_POINTS_DRAWN, seen.problem.seed)
        details = {"clusters": describe_clusters(blind(seen.problem), seen.rows, labels)}
        return Sketch(details, points(seen.view.matrix[some], labels[some].tolist()))

    def checks(self, evaluation: Evaluation, spec: TrainSpec) -> Sequence[Check]:
        metrics, message = evaluation.train.metrics, None
        if (metrics["clusters"] or 0) < 2:
            message = "Fewer than two clusters were found."
        elif (noise := metrics.get("noise") or 0) > MUCH_NOISE:
            message = f"{noise:.0%} of the rows are in no cluster."
        elif (score := metrics["silhouette"]) is not None and score < WEAK_SILHOUETTE:
            message = f"The silhouette is {score:.2f}: the clusters overlap, or are far from round."
        advice = "Look at the report's map. Try other features, another method or another number of clusters."
        return [Check(code="weak_clusters", severity="warning", message=message, advice=advice)] if message else []


TASKS = [Clustering()]
