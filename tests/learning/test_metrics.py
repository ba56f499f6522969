"""Our metrics are scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as sk

from fitserve.learning.data import Truth
from fitserve.learning.metrics import measure
from fitserve.learning.output import Output

pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS = st.integers(0, 2**31)


@given(SEEDS, st.integers(2, 4), st.booleans())
def test_classification(seed, count, weighted):
    random = np.random.default_rng(seed)
    y = np.append(np.arange(count), random.integers(0, count, 30))
    proba = random.integers(1, 5, (len(y), count)).astype(float)
    proba /= proba.sum(axis=1, keepdims=True)
    predicted, weights = proba.argmax(axis=1), random.uniform(0.1, 2, len(y)) if weighted else None
    by, average = {"sample_weight": weights}, "binary" if count == 2 else "macro"
    ranked = proba[:, 1] if count == 2 else proba
    expected = {
        "accuracy": sk.accuracy_score(y, predicted, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(y, predicted, **by),
        "precision": sk.precision_score(y, predicted, average=average, **by),
        "recall": sk.recall_score(y, predicted, average=average, **by),
        "f1": sk.f1_score(y, predicted, average=average, **by),
        "mcc": sk.matthews_corrcoef(y, predicted, **by),
        "roc_auc": sk.roc_auc_score(y, ranked, multi_class="ovr", **by),
        "average_precision": sk.average_precision_score(y, ranked, **by),
        "log_loss": sk.log_loss(y, proba, **by),
        "brier": sk.brier_score_loss(y, ranked, **by),
    }
    truth = Truth(y, np.arange(count), 1 if count == 2 else None, weights)
    assert measure(truth, Output(predicted, proba)) == approx(expected)


@given(SEEDS)
def test_regression(seed):
    y, predicted, weights = np.random.default_rng(seed).uniform(0.1, 9, (3, 20))
    theirs = {
        "rmse": sk.root_mean_squared_error,
        "mse": sk.mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
        "mape": sk.mean_absolute_percentage_error,
    }
    expected = {name: metric(y, predicted, sample_weight=weights) for name, metric in theirs.items()}
    assert measure(Truth(y, weights=weights), Output(predicted)) == approx(expected)


def test_what_is_undefined_is_none():
    figures = measure(Truth(np.zeros(3)), Output(np.ones(3)))
    assert (figures["mape"], figures["r2"], figures["mae"]) == (None, None, 1)
    one_class = Truth(np.zeros(3, int), np.arange(2), 1)
    assert measure(one_class, Output(np.zeros(3, int), np.tile([0.7, 0.3], (3, 1))))["roc_auc"] is None
