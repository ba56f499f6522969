"""How a model does on its training rows and on unseen ones, beside the baseline and the probe.

Errors are shares of the baseline's error, so that one threshold serves every table: 0 is perfect and 1 is useless.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitserve.learning.baseline import constant_output
from fitserve.learning.data import Rows, Truth
from fitserve.learning.diagnosis.influence import influence_for
from fitserve.learning.diagnosis.probe import probe
from fitserve.learning.diagnosis.uncertainty import margin, paired_margin
from fitserve.learning.folds import evenly
from fitserve.learning.metrics import LOWER_IS_BETTER, measure
from fitserve.learning.output import Output
from fitserve.learning.study import Run

FEWEST_ROWS, MOST_PROBED, MOST_ROWS = 20, 1200, 5000
MOST_RANKED_CLASSES = 20
LEAST_SKILL, CLEAR_SKILL = 0.03, 0.25
LEAST_GAP, LEAST_GAIN = 0.15, 0.08


def tests(run: Run) -> list[tuple[Rows, Output]]:
    """The rows that each fold and the holdout scored, with what was said of them."""
    study = run.study
    pairs = [*zip((split.test for split in study.splits), run.folds, strict=False), (study.holdout, run.scored)]
    return [(rows, fold.output) for rows, fold in pairs if fold.output is not None]


def unseen_rows(run: Run) -> tuple[Rows, Output] | None:
    """A sample of them, with no row twice."""
    scored = tests(run)
    if not scored:
        return None
    rows = np.concatenate([rows for rows, _ in scored])
    places = evenly(np.arange(len(rows)), MOST_ROWS)
    places = places[np.unique(rows[places], return_index=True)[1]]
    return rows[places], Output.join([output for _, output in scored]).take(places)


def value(metric: str, truth: Truth, output: Output) -> float:
    measured = measure(truth, output, [metric])[metric]
    return np.nan if measured is None else measured


@dataclass
class Standing:
    """The model by one metric."""

    run: Run
    metric: str
    rows: Rows
    """Unseen rows; the training rows where nothing was held out."""
    output: Output

    def error(self, score: float) -> float:
        return score if self.metric in LOWER_IS_BETTER else 1 - score

    @cached_property
    def truth(self) -> Truth:
        return self.run.study.problem.take(self.rows)

    @cached_property
    def baseline(self) -> float:
        problem = self.run.study.problem
        if self.metric == "roc_auc":
            return 0.5
        # The future is guessed from the past's mean, which is further off than its own.
        known = self.truth if problem.order is None else problem.take(self.run.study.training)
        return value(self.metric, self.truth, constant_output(known, len(self.rows)))

    @cached_property
    def unseen(self) -> float:
        return value(self.metric, self.truth, self.output)

    @cached_property
    def training(self) -> float:
        scored = self.run.scored
        assert scored.train_rows is not None and scored.train_output is not None
        places = evenly(np.arange(len(scored.train_rows)), MOST_ROWS)
        truth = self.run.study.problem.take(scored.train_rows[places])
        return value(self.metric, truth, scored.train_output.take(places))

    def share(self, score: float) -> float:
        return np.float64(self.error(score)) / self.error(self.baseline)

    @property
    def gap(self) -> float:
        return self.share(self.unseen) - self.share(self.training)

    @cached_property
    def useless(self) -> bool:
        """Whether it is no better than the baseline, or not by more than luck."""
        skill = 1 - self.share(self.unseen)
        if not LEAST_SKILL <= skill < CLEAR_SKILL:
            return skill < LEAST_SKILL
        influences = influence_for(self.truth, self.output).of(self.metric)
        guessing = influence_for(self.truth, constant_output(self.truth, len(self.rows))).of(self.metric)
        return self.error(self.baseline) - self.error(self.unseen) < margin(influences - guessing)


@dataclass(frozen=True)
class Rival:
    """The probe and the model on the same rows."""

    theirs: float
    ours: float
    gain: float
    """The share of the baseline's error that the probe saves."""
    saved: float
    """The same as a share of the model's error; 0 where it is slight, or luck could explain it."""


class Fitness:
    def __init__(self, run: Run) -> None:
        scored, problem = run.scored, run.study.problem
        assert scored.train_rows is not None and scored.train_output is not None and problem.truth is not None
        self.run, classes = run, problem.truth.classes
        self.rows, self.output = unseen_rows(run) or (scored.train_rows, scored.train_output)
        ranks = self.output.proba is not None or self.output.scores is not None
        if classes is None:
            self.main = self.by("mse")
        else:
            self.main = self.by("roc_auc" if ranks and len(classes) <= MOST_RANKED_CLASSES else "accuracy")

    @classmethod
    def of(cls, run: Run) -> "Fitness | None":
        """None where there is too little to judge by."""
        fitness = cls(run)
        return fitness if len(fitness.rows) >= FEWEST_ROWS and np.isfinite(fitness.main.gap) else None

    def by(self, metric: str) -> Standing:
        return Standing(self.run, metric, self.rows, self.output)

    @cached_property
    def probed(self) -> tuple[Truth, Output, Output]:
        """Some of the rows, with the probe's output and the model's."""
        study = self.run.study
        places = evenly(np.arange(len(self.rows)), MOST_PROBED)
        # Folds supply training rows of their own. A lone holdout does not.
        rest = study.training[:0] if self.run.folds or not len(study.holdout) else evenly(study.training, MOST_PROBED)
        rows = self.rows[places]
        return study.problem.take(rows), probe(study.problem, rows, rest), self.output.take(places)

    def rival(self, standing: Standing) -> Rival:
        truth, *outputs = self.probed
        theirs, ours = (value(standing.metric, truth, output) for output in outputs)
        lead = standing.error(ours) - standing.error(theirs)
        gain = standing.share(ours) - standing.share(theirs)
        clear = gain >= LEAST_GAIN and lead > paired_margin(standing.metric, (truth, outputs[0]), (truth, outputs[1]))
        return Rival(theirs, ours, gain, lead / standing.error(ours) if clear else 0.0)


def told(standing: Standing, *scores: float) -> tuple[str, ...]:
    """The metric's name and these scores, for a message. Squared errors are given in the target's units."""
    name, power = ("rmse", 0.5) if standing.metric == "mse" else (standing.metric, 1)
    return name, *(f"{score**power:,.0f}" if score**power >= 1000 else f"{score**power:.3g}" for score in scores)
