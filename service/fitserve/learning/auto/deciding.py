"""From a team to a blend's parameters: its calibration, and the decision rule that suits the spec's metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.calibration import fit_line, fit_logits
from fitserve.learning.auto.losses import Judge
from fitserve.learning.auto.standings import Team
from fitserve.learning.baseline import constant_output
from fitserve.learning.data import Problem, Truth
from fitserve.learning.estimators.blend import LEAST_PROBABILITY, Mixer
from fitserve.learning.estimators.chains import through
from fitserve.learning.metrics import LABEL_METRICS, as_loss, measure
from fitserve.learning.output import Output
from fitserve.learning.splits import Split

THRESHOLDS = expit(np.linspace(-8, 8, 129))
BALANCES = np.linspace(-0.5, 1.25, 15)
# Precision alone, or recall alone, is best served by a useless rule. So the rule must keep this share of the best F1.
LEAST_F1_KEPT = 0.8
# A lone member displaces the blend only by winning on this share of the folds.
CONVINCING = 0.8


@dataclass
class Panel:
    """Scores blends on the folds, whose test rows `judge` holds in turn."""

    problem: Problem
    splits: list[Split]
    judge: Judge
    metric: str
    training: Truth

    @cached_property
    def count(self) -> int | None:
        return None if self.training.classes is None else len(self.training.classes)

    def plain(self, team: Team) -> Params:
        """The team's blend before it is calibrated or given a decision rule."""
        members = [entrant.member(weight) for entrant, weight in zip(team.entrants, team.weights, strict=True)]
        rule = {} if self.count is None else {"threshold": None, "balance": 0.0}
        return {"members": members, "calibration": {"slope": 1.0, "intercept": 0.0}} | rule

    def mixer(self, params: Params) -> Mixer:
        return Mixer.of(params, self.training, None if self.count is None else np.arange(self.count))

    def outputs(self, team: Team, params: Params) -> list[Output]:
        """One for each fold."""
        if not team.entrants:
            return [constant_output(self.problem.take(split.training()), len(split.test)) for split in self.splits]
        pooled = self.mixer(params).output([entrant.said for entrant in team.entrants])
        ends = np.cumsum([len(split.test) for split in self.splits])
        return [pooled.take(slice(end - len(split.test), end)) for split, end in zip(self.splits, ends, strict=True)]

    def scores(self, team: Team, params: Params) -> list[float | None]:
        pairs = zip(self.splits, self.outputs(team, params), strict=True)
        return [measure(self.problem.take(split.test), output, [self.metric])[self.metric] for split, output in pairs]

    def best_rule(self, labels: list[np.ndarray], usual: int) -> int:
        """The place of the best labelling in a smooth series of them; among equals, that nearest to `usual`."""
        scores = [measure(self.judge.truth, Output(values), [self.metric, "f1"]) for values in labels]
        wanted, f1 = (np.array([score[name] or 0.0 for score in scores]) for name in (self.metric, "f1"))
        wanted = uniform_filter1d(wanted, 5 if len(labels) == len(THRESHOLDS) else 3, mode="nearest")
        if self.metric in ("precision", "recall"):
            wanted[f1 < LEAST_F1_KEPT * f1.max()] = -1
        return int(np.argmax(wanted - 1e-6 * np.abs(np.arange(len(labels)) - usual)))

    def rule(self, team: Team, params: Params) -> Params:
        """The likeliest class is best for accuracy. Other metrics of labels move the cut-off."""
        if self.metric not in LABEL_METRICS or self.metric == "accuracy":
            return {}
        proba, positive = Output.join(self.outputs(team, params)).proba, self.training.positive
        assert proba is not None
        if positive is not None:
            labels = [np.where(proba[:, positive] >= cut, positive, 1 - positive) for cut in THRESHOLDS]
            return {"threshold": float(THRESHOLDS[self.best_rule(labels, len(THRESHOLDS) // 2)])}
        sizes = np.bincount(self.training.y, self.training.weights, proba.shape[1])
        labels = [(proba / np.where(sizes > 0, sizes, sizes.max()) ** power).argmax(axis=1) for power in BALANCES]
        return {"balance": float(BALANCES[self.best_rule(labels, int(np.abs(BALANCES).argmin()))])}

    def blend(self, team: Team) -> Params:
        params = self.plain(team)
        if not team.entrants:
            return params
        pairs = zip(self.mixer(params).parts, team.entrants, strict=True)
        mean = np.sum([through(part, entrant.said) for part, entrant in pairs], axis=0)
        if self.count is None:
            return params | {"calibration": fit_line(mean, self.judge)}
        params |= {"calibration": fit_logits(np.log(np.maximum(mean, LEAST_PROBABILITY)), self.judge)}
        return params | self.rule(team, params)

    def beats(self, scores: list[float | None], others: list[float | None], share: float) -> bool:
        """Whether the first scores are better on the mean, and on at least this share of the folds."""
        pairs = [(one, other) for one, other in zip(scores, others, strict=True) if None not in (one, other)]
        gains = np.array([as_loss(self.metric, other or 0) - as_loss(self.metric, one or 0) for one, other in pairs])
        return bool(len(gains) and gains.mean() > 0 and np.mean(gains > 0) >= share)

    def decide(self, team: Team, alone: dict[str, list[float | None]]) -> Team:
        """The team, unless the spec's own metric prefers one of its members alone, or the baseline."""
        if not team.entrants:
            return team
        chosen, scores = team, self.scores(team, self.blend(team))
        for entrant in team.entrants:
            if self.beats(alone[entrant.candidate.name], scores, CONVINCING):
                chosen, scores = Team([entrant], [1.0]), alone[entrant.candidate.name]
        return Team() if self.beats(self.scores(Team(), {}), scores, 0) else chosen
