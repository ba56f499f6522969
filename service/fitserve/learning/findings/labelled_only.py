"""What the unlabelled rows were worth: the same recipe on the same splits without them."""

from dataclasses import replace

import polars as pl

from fitserve.learning.folds import Trial, run_trial
from fitserve.learning.scores import fold_statistics
from fitserve.learning.splits import Split
from fitserve.learning.study import Run
from fitserve.learning.task import Trained


def add(run: Run, trained: Trained) -> None:
    study, spare = run.study, run.study.problem.unlabelled
    if not len(spare):
        return
    problem, recipe = replace(study.problem, unlabelled=spare[:0]), run.choice.recipe
    holdout = cv = None
    if len(study.holdout):
        split = Split(study.training, study.holdout, study.training)
        holdout = {"metrics": run_trial(problem, Trial(recipe, split)).metrics}
    if study.splits:
        folds = fold_statistics([run_trial(problem, Trial(recipe, split)).metrics for split in study.splits])
        cv = {"metrics": {name: figures.model_dump() for name, figures in folds.items()}}
    trained.evaluation.details |= {"unlabelled_rows": len(spare), "labelled_only": {"holdout": holdout, "cv": cv}}
    if trained.predictions is not None:
        without = study.order.table.read(study.spec.targets).to_series().is_null().arg_true().implode()
        marked = pl.when(pl.col("row").is_in(without.cast(pl.List(pl.Int64)))).then(pl.lit("unlabelled"))
        trained.predictions = trained.predictions.with_columns(split=marked.otherwise("split"))
