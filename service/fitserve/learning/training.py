"""Choosing, cross-validating and fitting a supervised model."""

from dataclasses import replace

import numpy as np

from fitserve.learning.auto import choose_auto
from fitserve.learning.folds import Trial, run_trials
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice, Run, Study, recipe_of
from fitserve.learning.tuning import SEARCHED, choose_by_search


def choose(study: Study, runner: Runner) -> Choice:
    if study.spec.estimator.kind == "auto":
        return choose_auto(study, runner)
    return choose_by_search(study, runner) if study.spec.search else Choice(recipe_of(study.spec))


def run_study(study: Study, runner: Runner) -> Run:
    choice = choose(study, runner)
    study = study if choice.splits is None else replace(study, splits=choice.splits)
    everything = np.arange(study.frame.height)
    finals: dict[str, Split] = {}
    if study.spec.refit and len(study.holdout):
        finals["served"] = Split(everything, everything[:0], everything)
    if choice.final is None:
        finals["scored"] = Split(everything, study.holdout, study.training)
    trials = [Trial(choice.recipe, split, final=True) for split in finals.values()]
    trials += [Trial(choice.recipe, split) for split in study.splits if choice.folds is None]
    done = run_trials(study.problem, trials, runner, (0 if choice.folds is None else SEARCHED, 0.95))
    fitted = dict(zip(finals, done, strict=False))
    scored = choice.final or fitted["scored"]
    return Run(study, choice, choice.folds or done[len(finals) :], scored, fitted.get("served", scored))
