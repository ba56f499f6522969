"""Intervals cover what they claim, in simulations where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, softmax

from fitserve.learning.data import Truth
from fitserve.learning.diagnosis.influence import influence_for
from fitserve.learning.diagnosis.uncertainty import ROWS, Units, add_intervals, paired_margin
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output
from fitserve.schemas.evaluations import Scores


def amounts(random, rows):
    predicted = random.normal(20, 3, rows)
    return Truth(predicted + random.standard_t(10, rows)), Output(predicted)


def labels(random, rows, count, decimals=12):
    proba = softmax((1.5 * random.normal(size=(rows, count)) + np.linspace(1, 0, count)).round(decimals), axis=1)
    y = (random.random((rows, 1)) > proba.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return Truth(y, np.arange(count), 1 if count == 2 else None), Output(proba.argmax(axis=1), proba)


def several(random, rows):
    truths, outputs = zip(labels(random, rows, 2), labels(random, rows, 3), strict=True)
    return Truth.stack(truths), Output.stack(outputs)


SOURCES = {
    "amounts": amounts,
    "two classes": lambda random, rows: labels(random, rows, 2),
    "four classes with ties": lambda random, rows: labels(random, rows, 4, 0),
    "two targets": several,
}


def bounds(truth, output, units=ROWS):
    scores = Scores(rows=len(truth.y), metrics=measure(truth, output))
    add_intervals(scores, truth, output, units)
    return scores.ci95


def weighted(truth, weights):
    return replace(truth, weights=weights, parts=tuple(replace(part, weights=weights) for part in truth.parts))


@pytest.mark.parametrize("source", SOURCES)
def test_influence_is_the_derivative_of_the_metric(source):
    random = np.random.default_rng(0)
    truth, output = SOURCES[source](random, 60)
    weights = random.uniform(0.5, 2, 60) * (np.arange(60) != 7)
    before = measure(weighted(truth, weights), output)
    nudged = [measure(weighted(truth, weights * (1 + 1e-6 * row)), output) for row in np.eye(60)]
    for metric, value in before.items():
        expected = [(after[metric] - value) / 1e-6 for after in nudged]
        with np.errstate(all="ignore"):
            assert influence_for(weighted(truth, weights), output).of(metric) == approx(expected, abs=1e-6), metric


@pytest.mark.parametrize("source", SOURCES)
def test_intervals_cover_the_true_metric(source):
    random = np.random.default_rng(1)
    true = measure(*SOURCES[source](random, 150_000))
    trials = [bounds(*SOURCES[source](random, 200)) for _ in range(500)]
    for metric, value in true.items():
        assert 0.92 <= np.mean([trial[metric][0] <= value <= trial[metric][1] for trial in trials]) <= 0.985, metric


def test_groups_widen_the_interval_as_they_should():
    random, groups = np.random.default_rng(2), np.repeat(np.arange(40), 10)
    covered = {"rows": [], "groups": []}
    for _ in range(400):
        errors = 0.9 * random.normal(size=40)[groups] + np.sqrt(0.19) * random.normal(size=400)
        for units in ROWS, Units.of(groups, None):
            low, high = bounds(Truth(errors + 10), Output(np.full(400, 10.0)), units)["mse"]
            covered[units.name].append(low <= 1 <= high)
    assert np.mean(covered["rows"]) < 0.7 and np.mean(covered["groups"]) > 0.92


def test_a_perfect_score_on_few_rows_is_not_certain():
    y = np.arange(20) % 2
    found = bounds(Truth(y, np.arange(2), 1), Output(y, np.column_stack([0.9 - 0.8 * y, 0.1 + 0.8 * y])))
    assert 0.8 < found["accuracy"][0] < 0.86 and found["recall"][0] < found["accuracy"][0]
    assert found["roc_auc"][0] < 0.95 and found["accuracy"][1] == 1


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "f1"])
def test_equally_good_models_are_seldom_told_apart(metric):
    random, told = np.random.default_rng(3), []
    for _ in range(400):
        signal = random.normal(0, 2, 200)
        truth = Truth((random.random(200) < expit(signal)).astype(int), np.arange(2), 1)
        chances = expit(signal + random.normal(size=(2, 200)))
        first, second = ((truth, Output((p > 0.5) * 1, np.column_stack([1 - p, p]))) for p in chances)
        told.append(abs(measure(*first)[metric] - measure(*second)[metric]) > paired_margin(metric, first, second))
    assert 0.015 < np.mean(told) < 0.08
