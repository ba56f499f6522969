"""How much worse the score on unseen rows gets when one column is shuffled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitserve.errors import JobFailed
from fitserve.learning.analyses import Case, Kind, Result, require_refittable
from fitserve.learning.data import as_pandas
from fitserve.learning.diagnosis.comparison import FEWEST_ROWS, Entrant, seen_by_any
from fitserve.learning.diagnosis.holdouts import held_out
from fitserve.learning.diagnosis.inspection import is_supervised
from fitserve.learning.folds import Trial, evenly, run_trial
from fitserve.learning.metrics import as_loss
from fitserve.learning.output import Output, class_arrays, output_of
from fitserve.schemas.analyses import PermutationImportance
from fitserve.schemas.models import ModelInfo

MOST_ROWS = 5000


@dataclass
class FoldModel:
    """The recipe fitted on one fold, in the shape of a stored model."""

    ref: str
    info: ModelInfo
    artifact: Any

    def file(self, name: str) -> None:
        return None

    def output(self, frame: pl.DataFrame) -> Output:
        rows = as_pandas(pl.DataFrame([frame[feature.name] for feature in self.info.features]))
        return output_of(self.artifact, rows, class_arrays(self.info.classes))


def has_unseen_rows(info: ModelInfo) -> bool:
    return bool(info.spec.holdout) and not info.spec.refit


def on_holdout(case: Case) -> Iterator[Entrant]:
    assert case.order is not None
    entrant = Entrant.of(case.model, held_out(case.order, case.predictions))
    seen, rows = seen_by_any(entrant), np.arange(entrant.frame.height)
    rows = rows if seen is None or np.count_nonzero(~seen) < FEWEST_ROWS else rows[~seen]
    yield entrant.take(evenly(rows, MOST_ROWS))


def on_folds(case: Case) -> Iterator[Entrant]:
    study, info = case.study, case.model.info
    sample = as_pandas(pl.DataFrame([study.frame[feature.name].head(2) for feature in info.features]))
    trials = [Trial(case.recipe, split, final=True) for split in case.splits]
    for trial, fold in case.runner.map(run_trial, study.problem, trials):
        if fold.error or fold.fitted is None:
            raise JobFailed(f"The model could not be fitted on a fold: {fold.error}")
        model = FoldModel(case.model.ref, info, fold.fitted.export(sample))
        yield Entrant(model, study.frame[evenly(trial.split.test, MOST_ROWS // len(trials))])


def check(info: ModelInfo, request: PermutationImportance) -> None:
    if not (is_supervised(info.spec) and has_unseen_rows(info)):
        require_refittable(info, request)


def permutation_importance(case: Case, request: PermutationImportance) -> Result:
    info, metric = case.model.info, case.metric
    entrants = list(on_holdout(case) if has_unseen_rows(info) else on_folds(case))
    scored = [(entrant, score) for entrant in entrants if np.isfinite(score := entrant.score(metric))]
    if not scored:
        raise JobFailed(f"{metric} is undefined on the unseen rows, so no column's part in it can be measured.")
    columns: list[Result] = []
    for done, feature in enumerate(info.features):
        case.runner.report(0.95 * done / len(info.features), "shuffling")
        costs = []
        for entrant, score in scored:
            random, column = np.random.default_rng(info.spec.seed), entrant.frame[feature.name]
            for _ in range(request.repeats):
                shuffled = entrant.frame.with_columns(column.gather(random.permutation(len(column))))
                costs.append(as_loss(metric, Entrant(entrant.model, shuffled).score(metric) - score))
        mean, std = (float(np.nan_to_num(figure(costs))) for figure in (np.nanmean, np.nanstd))
        columns.append({"name": feature.name, "mean": mean, "std": std})
    return {
        "columns": sorted(columns, key=lambda column: -column["mean"]),
        "metric": metric,
        "scored_on": "holdout" if has_unseen_rows(info) else "cv",
        "rows": sum(entrant.frame.height for entrant, _ in scored),
    }


ANALYSES = [Kind("permutation_importance", permutation_importance, check)]
