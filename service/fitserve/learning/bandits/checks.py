"""Verdicts on how far a policy's estimated value can be trusted."""

from fitserve.learning.bandits.value import Replay
from fitserve.schemas.evaluations import Check
from fitserve.schemas.spec import TrainSpec

FEWEST_EFFECTIVE_ROWS = 30
LEAST_MEAN_WEIGHT = 0.7
"""The weights average 1 where the log tried all that the policy would do."""


def checks_of(spec: TrainSpec, replay: Replay) -> list[Check]:
    checks, weights, metrics = [], replay.weights, replay.metrics()
    effective = weights.sum() ** 2 / (weights @ weights or 1)
    if effective < FEWEST_EFFECTIVE_ROWS or weights.mean() < LEAST_MEAN_WEIGHT:
        checks.append(
            Check(
                code="poor_overlap",
                severity="warning",
                columns=[str(spec.action)],
                message=f"The log seldom did what this policy would do. Its value rests on about {effective:,.0f} "
                "rows, and otherwise on rewards that are predicted but were never seen.",
                advice="Log more rows with some actions drawn at random, and keep their propensities.",
            )
        )
    if (ours := metrics["greedy_value"] or 0) <= (logged := metrics["logged_value"] or 0):
        checks.append(
            Check(
                code="underfit",
                severity="warning",
                message=f"Its best actions would earn {ours:.4g} a row; the logged ones earned {logged:.4g}.",
                advice="Add columns that tell which action suits a row, or log more rows.",
            )
        )
    return checks
