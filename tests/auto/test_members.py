"""The kinds that `auto` is made of, each against an independent reckoning."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import skew
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

import direct
from fitserve import catalogue
from fitserve.errors import InvalidSpec
from fitserve.learning.auto.attempts import Attempt, Bench, run_attempt
from fitserve.learning.auto.calibration import fit_line, fit_logits
from fitserve.learning.auto.losses import Judge
from fitserve.learning.auto.portfolio import Portfolio
from fitserve.learning.auto.refitting import Ground, Refit, run_refit
from fitserve.learning.auto.variations import RANGES, varied
from fitserve.learning.auto.views import Shape
from fitserve.learning.context import Fit
from fitserve.learning.data import Problem, Truth, as_pandas
from fitserve.learning.estimators import fit_part
from fitserve.learning.estimators.blend import fit_member
from fitserve.learning.study import open_study
from fitserve.serving.predictor import Predictor
from support import FLAT_FEATURES, flats, part


def fitted(role, kind, x, y, weights=None, **params):
    problem = Problem("regression", None, Truth(y, weights=weights))
    resolved = catalogue.resolve(role, part(kind, **params), "regression", ())
    return fit_part(role, resolved, x, Fit(problem, np.arange(len(x))))


@pytest.mark.parametrize("seed", range(5))
def test_tempered_columns_are_bounded_ordered_and_complete(seed):
    random = np.random.default_rng(seed)
    x = random.lognormal(0, 2, (300, 1)) * 10.0 ** random.integers(-9, 9)
    x = np.c_[x, random.normal(1e6, 1, 300), np.full(300, 0.1), np.full(300, np.nan), random.random(300) < 0.02]
    x[::9, 1] = np.nan
    scaler = fitted("scaler", "tempered", x, x[:, 0], bins=4)
    made = scaler.transform(np.r_[x, [[1e200, -1e200, 5, 5, np.nan]]])
    assert np.abs(made).max() <= 5 and list(scaler.sources_) == [0, 1, 2, 3, 4, 0, 0, 0, 0, 1, 1, 1, 1, 1, 3]
    assert (np.diff(made[np.argsort(x[:, 0]), 0]) >= 0).all() and skew(made[:300, 0]) < 2.5 < skew(x[:, 0])
    assert not made[:, 2:4].any() and (made[:300, 13] == np.isnan(x[:, 1])).all()
    assert np.corrcoef(made[1:9, 1], x[1:9, 1])[0, 1] == approx(1)


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
def test_kernel_ridge_is_scikit_learns_with_an_intercept(kernel):
    random = np.random.default_rng(0)
    x, new, weights = random.normal(size=(80, 3)), random.normal(size=(9, 3)), random.random(80) + 0.5
    y, weights, unit = np.sin(x).sum(axis=1) + 50, weights / weights.mean(), 1.5 * np.sqrt(2 * x.var(axis=0).sum())

    def likeness(rows):
        return np.exp(-((cdist(rows, x) / unit) ** (2 if kernel == "gaussian" else 1)))

    mean = np.average(y, weights=weights)
    expected = KernelRidge(0.1, kernel="precomputed").fit(likeness(x), y - mean, weights).predict(likeness(new)) + mean
    ours = fitted("estimator", "kernel_ridge", x, y, weights, kernel=kernel, alpha=0.1, width=1.5)
    assert ours.predict(new) == approx(expected, abs=0.01)


@pytest.mark.parametrize("columns", [20, 210])
def test_an_adapted_kernel_ignores_useless_columns(columns):
    x = np.random.default_rng(0).normal(size=(700, columns))
    y = x[:, 0] + np.abs(x[:, 1])
    plain, adapted = (fitted("estimator", "kernel_ridge", x[:500], y[:500], adapt=rounds) for rounds in (0, 3))
    assert adapted.score(x[500:], y[500:]) > plain.score(x[500:], y[500:]) + 0.1


def test_the_network_learns_an_interaction_in_the_targets_own_units():
    x = np.random.default_rng(0).normal(size=(1200, 4))
    y = 1e6 + 1e4 * x[:, 0] * x[:, 1]
    assert fitted("estimator", "averaged_mlp", x[:1000], y[:1000]).score(x[1000:], y[1000:]) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_calibration_finds_the_true_line(seed):
    random = np.random.default_rng(seed)
    score, slope = random.normal(0, 2, 4000), random.uniform(0.2, 3)
    y = (random.logistic(size=4000) < slope * score - 1).astype(int)
    expected = LogisticRegression(C=np.inf).fit(score[:, None], y)
    found = fit_logits(np.c_[0 * score, score], Judge.of(Truth(y, np.arange(2)), "log_loss"))
    assert [found["slope"], found["intercept"]] == approx([expected.coef_[0, 0], expected.intercept_[0]], rel=0.03)
    scores = random.normal(size=(4000, 4))
    y = (random.random((4000, 1)) > softmax(slope * scores, axis=1).cumsum(axis=1)).sum(axis=1)
    assert fit_logits(scores, Judge.of(Truth(y, np.arange(4)), "log_loss"))["slope"] == approx(slope, abs=0.15)
    assert fit_line(-score[:, None], Judge.of(Truth(score + 3), "rmse")) == approx(
        {"slope": 0, "intercept": 3}, abs=0.1
    )


def opened(target, folder):
    study = open_study(direct.order(direct.stored(flats(200), folder), target=target, features=FLAT_FEATURES))
    return study, Portfolio(Shape.of(study.problem, study.training, study.spec.metric), {})


@pytest.mark.parametrize("target", ["rent", "dear", "band"])
def test_a_stage_says_what_its_member_would_and_variations_are_valid(target, tmp_path):
    study, portfolio = opened(target, tmp_path)
    split, random = study.splits[0], np.random.default_rng(0)
    for candidate in portfolio.suitable():
        candidate = varied(candidate, 1, random) if candidate.kind in RANGES else candidate
        outcome = run_attempt(Bench(study.problem, study.splits, study.spec.metric), Attempt(candidate, 0, 0))
        member = fit_member(candidate.at(candidate.values[0]), Fit(study.problem, split.training()))
        assert outcome.said[0] == approx(member.says(study.problem.columns, split.test), rel=1e-4, abs=1e-4)


def test_a_late_refit_stops_at_a_size_that_rebuilds_it(tmp_path):
    study, portfolio = opened("dear", tmp_path)
    for candidate, size in (portfolio.boosting(), "n_estimators"), (portfolio.network("dense"), "steps"):
        late = run_refit(Ground(study.problem, study.training, [study.holdout]), Refit(candidate.at(100), 0, 0, 1))
        assert 20 <= late.member["estimator"]["params"][size] <= 21
        again = fit_member(late.member, Fit(study.problem, study.training, final=True))
        assert (again.says(study.problem.columns, study.holdout) == late.said[0]).all()


def test_a_written_blend_is_the_weighted_mean_of_its_members(tmp_path):
    table = direct.stored(flats(), tmp_path)
    rows, spec = as_pandas(table.read(FLAT_FEATURES)), {"target": "rent", "features": FLAT_FEATURES, "cv": None}
    ridge, knn = (direct.train(table, estimator=kind, **spec).artifact.predict(rows) for kind in ("ridge", "knn"))
    members = [{"estimator": "ridge", "weight": 3}, {"estimator": "knn", "calibration": {"intercept": 8}}]
    blend = direct.train(table, estimator=part("blend", members=members, calibration={"slope": 2}), **spec)
    assert blend.artifact.predict(rows) == approx(2 * (0.75 * ridge + 0.25 * (knn + 8)))


@pytest.mark.parametrize("target", ["rent", "dear", "band"])
@pytest.mark.parametrize("empty", [False, True])
def test_every_kind_of_member_is_compiled(target, empty, tmp_path):
    scale = {"preprocessing": {"scale": part("tempered", bins=3), "encode": "target"}, "max_rows": 100}
    members = [{"estimator": part("kernel_ridge", adapt=1)}, {"estimator": "averaged_mlp"} | scale]
    members += [{"estimator": "lightgbm"} | ({"log_target": True} if target == "rent" else {}), {"estimator": "ridge"}]
    table, estimator = direct.stored(flats(200), tmp_path), part("blend", members=[] if empty else members)
    trained = direct.train(table, target=target, features=FLAT_FEATURES, estimator=estimator, cv=None)
    served = Predictor(direct.package(trained, tmp_path)).output(table.read(FLAT_FEATURES))
    assert trained.info.details["serving"]["form"] == "compiled" and len(served.values) == 200


@pytest.mark.parametrize(
    ("params", "spec", "word"),
    [
        ({"members": [{"estimator": "lightgbn"}]}, {}, "lightgbm"),
        ({"members": [{"wieght": 1}]}, {}, "weight"),
        ({"members": [{"weight": 0}]}, {}, "weight"),
        ({"members": [{"estimator": "auto"}]}, {}, "member"),
        ({"members": [{"estimator": {"params": 3}}]}, {}, "estimator"),
        ({"members": [{"preprocessing": {"impute": "guess"}}]}, {}, "preprocessing"),
        ({"members": [{"preprocessing": {"impute": "drop_rows"}}]}, {}, "drop_rows"),
        ({"members": [{"estimator": "knn"}]}, {"weight": "rooms"}, "weights"),
        ({"threshold": 0.2}, {}, "two classes"),
        ({}, {"target": ["band", "dear"]}, "one target"),
        ({}, {"search": {"space": {"balance": [0]}}}, "search"),
    ],
)
def test_a_bad_blend_is_refused_at_submit(params, spec, word, tmp_path):
    with pytest.raises(InvalidSpec, match=word):
        direct.order(
            direct.stored(flats(50), tmp_path), **{"target": "band", "estimator": part("blend", **params)} | spec
        )
