"""The candidates that have been tried, their out-of-fold predictions, and the best blend of them."""

from dataclasses import dataclass, field

import numpy as np

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.attempts import LEAST_GAIN, Candidate, Outcome
from fitserve.learning.auto.calibration import fit_calibration
from fitserve.learning.auto.losses import Judge
from fitserve.learning.estimators.blend import calibrating
from fitserve.learning.estimators.chains import through

MOST_MEMBERS = 6
VOTES = 20
# Forests and kernels give shares of zero or less, so their logarithm needs straightening well above zero.
FLOORS = {"extra_trees": (0.03, 0.3, 0.005), "kernel_ridge": (0.1, 0.5, 0.02)}
USUAL_FLOORS = (1e-5,)


@dataclass
class Entrant:
    """A candidate that has run on every fold, at its best stage."""

    candidate: Candidate
    value: float
    calibration: Params
    said: np.ndarray
    """For the folds' test rows in turn, before calibration."""
    evidence: np.ndarray
    loss: float
    seconds: float
    """What one fold took to prepare and to reach `value`."""
    row_bytes: float
    unfinished: bool
    """Whether it was still gaining when its time ran out."""

    def member(self, weight: float) -> Params:
        return self.candidate.at(self.value) | {"calibration": self.calibration, "weight": weight}


def calibrated(said: np.ndarray, judge: Judge, floor: float) -> tuple[float, Params, np.ndarray]:
    """The loss after calibration, that calibration, and the evidence for the loss."""
    calibration = fit_calibration(said, judge, floor)
    count = None if judge.truth.classes is None else len(judge.truth.classes)
    evidence = judge.evidence(through(calibrating(calibration, count), said))
    return float(judge.penalties(evidence) @ judge.weights), calibration, evidence


def settle(candidate: Candidate, outcomes: list[Outcome], judge: Judge) -> Entrant:
    """Choose one stage for all folds, so that none is flattered by stopping at its own best."""
    reached = [len(outcome.said) - 1 for outcome in outcomes]

    def pooled(stage: int) -> np.ndarray:
        return np.concatenate([outcome.said[min(stage, last)] for outcome, last in zip(outcomes, reached, strict=True)])

    stages = range(min(reached) + 1)
    if candidate.grows:
        last = int(np.median(reached))
        best = int(np.argmin([judge.loss(pooled(stage)) for stage in range(last + 1)]))
        stages = range(best, min(best + 1, last) + 1)
    floor, *others = FLOORS.get(candidate.kind, USUAL_FLOORS)
    tried = {stage: calibrated(pooled(stage), judge, floor) for stage in stages}
    stage = min(tried, key=lambda stage: tried[stage][0])
    said = pooled(stage)
    rivals = [] if judge.truth.classes is None else [calibrated(said, judge, other) for other in others]
    loss, calibration, evidence = min([tried[stage], *rivals], key=lambda result: result[0])
    places = [min(stage, last) for last in reached]
    # A path pays for what its stages share at the first one, and a refit needs no other.
    times = [o.preparing + o.times[place if candidate.grows else 0] for o, place in zip(outcomes, places, strict=True)]
    value = np.mean([candidate.values[place] for place in places]) if candidate.grows else candidate.values[stage]
    row_bytes = max(outcome.row_bytes for outcome in outcomes)
    unfinished = candidate.grows and stage >= min(reached) and min(reached) < len(candidate.values) - 1
    unfinished = unfinished and stage > 0 and judge.loss(said) < (1 - LEAST_GAIN) * judge.loss(pooled(stage - 1))
    return Entrant(
        candidate, float(value), calibration, said, evidence, loss, float(np.mean(times)), row_bytes, unfinished
    )


@dataclass
class Team:
    entrants: list[Entrant] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    loss: float = np.inf


def vote(entrants: list[Entrant], judge: Judge) -> Team:
    """Greedy selection with replacement (Caruana and others): each vote goes to whoever helps the mean most."""
    if not entrants:
        return Team()
    evidence = np.array([entrant.evidence for entrant in entrants])
    votes, total, loss = np.zeros(len(entrants)), np.zeros(evidence.shape[1:]), np.inf
    for count in range(1, VOTES + 1):
        eligible = np.flatnonzero(votes) if np.count_nonzero(votes) == MOST_MEMBERS else np.arange(len(votes))
        losses = judge.penalties((total + evidence[eligible]) / count) @ judge.weights
        winner, loss = eligible[losses.argmin()], losses.min()
        votes[winner] += 1
        total += evidence[winner]
    chosen = [place for place in np.argsort(-votes, kind="stable") if votes[place]]
    return Team([entrants[place] for place in chosen], [float(votes[place] / VOTES) for place in chosen], float(loss))
