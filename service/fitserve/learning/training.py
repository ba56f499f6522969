"""Choosing, cross-validating and fitting a supervised model."""

from dataclasses import replace

import numpy as np

from fitserve.errors import JobFailed
from fitserve.learning.auto import choose_auto
from fitserve.learning.folds import Fold, Trial, run_trial
from fitserve.learning.runner import Runner
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice, Run, Study, recipe_of


def choose(study: Study, runner: Runner) -> Choice:
    return choose_auto(study, runner) if study.spec.estimator.kind == "auto" else Choice(recipe_of(study.spec))


def run_study(study: Study, runner: Runner) -> Run:
    choice = choose(study, runner)
    study = study if choice.splits is None else replace(study, splits=choice.splits)
    everything = np.concatenate([study.training, study.holdout])
    wanted: dict[str | int, Split] = {}
    if study.spec.refit and len(study.holdout):
        wanted["served"] = Split(everything, everything[:0], np.arange(study.frame.height))
    if choice.final is None:
        wanted["scored"] = Split(everything, study.holdout, study.training)
    if choice.folds is None:
        wanted |= dict(enumerate(study.splits))
    threads = max(1, runner.cores // max(1, len(wanted)))
    trials = {key: Trial(choice.recipe, split, isinstance(key, str), threads) for key, split in wanted.items()}
    keys = {id(trial): key for key, trial in trials.items()}
    done: dict[str | int, Fold] = {}
    start = 0.0 if choice.folds is None else 0.8
    for trial, fold in runner.map(run_trial, study.problem, trials.values(), threads):
        if fold.error:
            raise JobFailed(f"{choice.recipe['estimator']['kind']} could not be fitted: {fold.error}")
        done[keys[id(trial)]] = fold
        runner.report(start + (0.95 - start) * len(done) / len(trials), "fitting")
    folds = [done[place] for place in range(len(study.splits))] if choice.folds is None else choice.folds
    scored = choice.final or done["scored"]
    return Run(study, choice, folds, scored, done.get("served", scored))
