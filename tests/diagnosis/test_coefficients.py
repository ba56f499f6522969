import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from fitserve.learning.diagnosis.fisher import standard_errors
from fitserve.learning.diagnosis.inspection import linear_form
from support import flats, part

WHOLE = {"holdout": None, "cv": None}


def terms(trained):
    return {term.name: (term.value, term.std_error) for term in trained.info.coefficients}


@pytest.mark.parametrize("scale", ["none", "standard", "min_max", "robust"])
def test_a_line_is_the_textbooks_whatever_the_scaler(fit, scale):
    random = np.random.default_rng(0)
    year = random.uniform(1990, 2020, 50)
    table = pd.DataFrame({"year": year, "y": 0.5 * year + random.normal(size=50)})
    found = terms(fit(table, "y", estimator="linear", preprocessing={"scale": scale}, **WHOLE))
    line = stats.linregress(table.year, table.y)
    assert found["year"] == approx((line.slope, line.stderr))
    assert found["intercept"] == approx((line.intercept, line.intercept_stderr))


def test_powers_are_multiplied_out(fit):
    random = np.random.default_rng(0)
    x = random.uniform(5, 15, 80)
    table = pd.DataFrame({"x": x, "y": 0.5 * x**2 + x + 2 + random.normal(size=80)})
    found = terms(fit(table, "y", estimator="linear", preprocessing={"steps": ["polynomial"]}, **WHOLE))
    values, covariance = np.polyfit(table.x, table.y, 2, cov=True)
    expected = np.column_stack([values, np.sqrt(np.diag(covariance))])
    assert np.array([found["x^2"], found["x"], found["intercept"]]) == approx(expected)


def test_repeated_columns_have_no_standard_error(fit):
    table = flats().dropna().assign(twice=lambda frame: 2 * frame.area)
    found = terms(fit(table, "rent", features=["area", "twice", "rooms", "district"], estimator="linear", **WHOLE))
    assert (found["area"][1], found["twice"][1]) == (None, None)
    assert abs(found["rooms"][0] - 60) < 3 * found["rooms"][1] < 10
    assert "district=centre" not in found and found["district=north"][0] == approx(-300, abs=20)


@pytest.mark.parametrize("estimator", ["ridge", "sgd", "linear_svm", part("svm", kernel="linear")])
def test_coefficients_give_the_predictions(fit, estimator):
    table = flats().dropna()
    trained = fit(table, "rent", features=["area", "rooms"], estimator=estimator, **WHOLE)
    (intercept, error), (area, _), (rooms, _) = terms(trained).values()
    assert error is None
    assert trained.artifact.predict(table) == approx(intercept + area * table.area + rooms * table.rooms)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_log_odds_are_those_of_the_positive_label(fit, positive):
    table = flats().dropna()
    trained = fit(table, "dear", features=["area"], estimator="logistic", positive_label=positive, **WHOLE)
    (intercept, _), (area, _) = terms(trained).values()
    chances = trained.artifact.predict_proba(table)[:, ["no", "yes"].index(positive)]
    assert chances == approx(expit(intercept + area * table.area.to_numpy()))


def test_separable_classes_have_no_standard_error(fit):
    table = pd.DataFrame({"x": np.linspace(-1, 1, 40)}).assign(y=lambda frame: frame.x > 0)
    assert terms(fit(table, "y", estimator=part("logistic", penalty=None), **WHOLE))["x"][1] is None


@pytest.mark.parametrize("true", [[[0.3, 1.0, -0.5]], [[0.2, 1.0, 0.0], [0.1, -0.4, 0.6], [-0.3, -0.6, -0.6]]])
def test_logistic_standard_errors_cover_the_truth(true):
    random, true, inside = np.random.default_rng(0), np.array(true), []
    for _ in range(200):
        x = random.normal(1, 1, (400, 2))
        scores = x @ true[:, 1:].T + true[:, 0]
        chances = softmax(np.column_stack([0 * scores, scores]) if len(true) == 1 else scores, axis=1)
        y = (random.random((400, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        form = linear_form(LogisticRegression(C=np.inf).fit(x, y))
        inside.append(np.abs(form - true) < 1.96 * standard_errors(form, x, y, np.ones(400), np.eye(3), True))
    assert 0.93 < np.mean(inside) < 0.97 and np.mean(inside, axis=0).min() > 0.9
