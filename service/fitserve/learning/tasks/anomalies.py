"""Anomaly detection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fitserve.catalogue.entry import CLASSIFICATION
from fitserve.catalogue.unlabelled import ANOMALY_DETECTION
from fitserve.errors import InvalidInput, InvalidSpec
from fitserve.learning import metrics as scoring
from fitserve.learning.data import Truth
from fitserve.learning.folds import Trial
from fitserve.learning.output import Output
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice, Run, Study
from fitserve.learning.targets import resolve_positive_label
from fitserve.learning.task import Answer, Loaded, Trained
from fitserve.learning.unsupervised.base import Unsupervised
from fitserve.learning.unsupervised.geometry import MOST_POINTS_DRAWN, points
from fitserve.learning.unsupervised.oddness import contributions, layout_of, oddness, threshold
from fitserve.learning.unsupervised.rows import labelled_places
from fitserve.learning.unsupervised.running import with_estimator
from fitserve.learning.unsupervised.trials import Seen, Sketch, fit_trial
from fitserve.learning.unsupervised.view import View, drawn
from fitserve.schemas.common import Label, Metrics
from fitserve.schemas.evaluations import Check, Evaluation
from fitserve.schemas.explanations import Explanation
from fitserve.schemas.predictions import PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable

AGAINST_LABELS = ["roc_auc", "average_precision", "f1", "precision", "recall"]
AUTO_TREES, AUTO_ROWS = 200, 10_000
ODDEST_ROWS, ODDEST_COLUMNS, BINS = 10, 3, 40
MOST_FEATURES_EXPLAINED, MOST_VALUES_EXPLAINED = 1000, 200_000
MANY_OUTLIERS = 0.25
EXPLANATION = Explanation(method="paths from the nearest ordinary row", exact=False, scale="score")


class AnomalyDetection(Unsupervised):
    name = ANOMALY_DETECTION
    options = frozenset({"explain"})

    def metrics(self, spec: TrainSpec) -> list[str]:
        return AGAINST_LABELS if spec.targets else []

    def positive_label(self, spec: TrainSpec, table: StoredTable) -> Label | None:
        if not spec.targets:
            return super().positive_label(spec, table)
        if (count := table.column(spec.targets[0]).distinct) != 2:
            detail = f"The target marks known outliers, so it needs two values; {spec.target!r} has {count:,}."
            raise InvalidSpec(detail, loc=("target",))
        return resolve_positive_label(spec.model_copy(update={"task": CLASSIFICATION}), table)

    def automatic(self, study: Study, runner: Runner) -> Choice:
        """Outliers score past Tukey's fence, and above the 0.5 that a forest gives where no row stands out."""
        params = {"n_estimators": AUTO_TREES} | study.spec.estimator.params
        if params["contamination"] == "auto":
            rows = study.training[drawn(len(study.training), AUTO_ROWS, study.spec.seed)]
            trial = Trial(with_estimator(study.spec, "isolation_forest", params), Split(rows, rows[:0], rows))
            ((_, (single, _)),) = runner.map(fit_trial, study.problem, [trial])
            scores = single.model.training_scores_
            low, high = np.quantile(scores, [0.25, 0.75])
            past = int(np.sum(scores > max(high + 1.5 * (high - low), 0.5)))
            # Halfway between the last of them and the next row. Where there is none, the oddest row is the one.
            params["contamination"] = min(0.5, round(max(past - 0.5, 0.5) / (len(rows) - 1), 8))
        return Choice(with_estimator(study.spec, "isolation_forest", params))

    def apply(self, view: View) -> Output:
        scores = oddness(view)
        return Output(scores > threshold(view.model), scores=scores)

    def fields(self, output: Output) -> dict[str, Any]:
        return {"predictions": output.values, "scores": output.scores}

    def measure(self, view: View, output: Output, truth: Truth) -> Metrics:
        metrics: Metrics = {}
        if truth.classes is not None:
            known = labelled_places(truth)
            found = output.take(known)
            assert found.scores is not None
            actual = Truth((truth.y[known] == truth.positive).astype(int), np.arange(2), 1)
            said = Output(found.values.astype(int), scores=np.column_stack([-found.scores, found.scores]))
            metrics = scoring.measure(actual, said, AGAINST_LABELS) if len(known) else dict.fromkeys(AGAINST_LABELS)
        return metrics | {"outliers": int(output.values.sum()), "outlier_share": float(output.values.mean())}

    def sketch(self, seen: Seen) -> Sketch:
        view, scores, flagged = seen.view, seen.output.scores, seen.output.values
        assert scores is not None
        names = [feature.name for feature in seen.problem.columns.features]
        layout = layout_of(view, scores, seen.single.preparation.terms(), names)
        top = np.argpartition(-scores, min(ODDEST_ROWS, len(scores) - 1))[:ODDEST_ROWS]
        top = top[np.argsort(-scores[top], kind="stable")]
        oddest = [{"row": int(seen.rows[place]), "score": float(scores[place]), "columns": []} for place in top]
        if len(names) <= MOST_FEATURES_EXPLAINED:
            for row, added in zip(oddest, contributions(view.take(top), layout, len(names))[1], strict=True):
                leading = [i for i in np.argsort(-added)[:ODDEST_COLUMNS] if added[i] > max(0, added.max() / 5)]
                row["columns"] = [{"name": names[i], "contribution": float(added[i])} for i in leading]
        counts, edges = np.histogram(scores, BINS, None if np.ptp(scores) > 1e-9 else (scores[0] - 1, scores[0] + 1))
        histogram = {"edges": edges.tolist(), "counts": counts.tolist()}
        some = np.union1d(drawn(len(scores), MOST_POINTS_DRAWN, seen.problem.seed), top)
        details = {"threshold": threshold(view.model), "oddest": oddest, "histogram": histogram}
        return Sketch(details, points(view.matrix[some], flagged[some].tolist()), layout)

    def conclude(self, run: Run) -> Trained:
        trained, study = super().conclude(run), run.study
        for row in trained.evaluation.details["oddest"]:
            for column in row["columns"]:
                column["value"] = study.frame[column["name"]][row["row"]]
            row["row"] = int(study.table_rows[row["row"]]) if row["row"] < len(study.table_rows) else None
        return trained

    def checks(self, evaluation: Evaluation, spec: TrainSpec) -> Sequence[Check]:
        share = evaluation.train.metrics["outlier_share"] or 0
        if share <= MANY_OUTLIERS or isinstance(spec.estimator.params["contamination"], float):
            return []
        message, advice = (
            f"{share:.0%} of the training rows are flagged.",
            "Set `contamination` to the share you expect.",
        )
        return [Check(code="many_outliers", severity="warning", message=message, advice=advice)]

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        names = [feature.name for feature in model.info.features]
        if options.explain and (
            len(names) > MOST_FEATURES_EXPLAINED or frame.height * len(names) > MOST_VALUES_EXPLAINED
        ):
            raise InvalidInput(
                f"`explain` takes up to {MOST_FEATURES_EXPLAINED:,} features and {MOST_VALUES_EXPLAINED:,} values, "
                f"not {frame.height:,} rows of {len(names):,}. Send only the outliers.",
                loc=("query", "explain"),
            )
        answer = super().answer(model, frame, options)
        if options.explain and frame.height:
            base, added = contributions(View.of(model, frame), model.artifact.layout_, len(names))
            answer.rows["contributions"] = [dict(zip(names, row, strict=True)) for row in added.tolist()]
            answer.rows["base_values"] = base.copy()
            answer.shared["explanation"] = EXPLANATION.model_dump()
        return answer


TASKS = [AnomalyDetection()]
