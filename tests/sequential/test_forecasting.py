import io

import joblib
import numpy as np
import orjson
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import direct
from fitserve.errors import InvalidInput
from fitserve.learning.forecasting.clock import Clock, as_numbers
from fitserve.learning.forecasting.smoothing import Setting, smooth
from fitserve.schemas.datasets import ReadOptions
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.tables.reader import read_rows
from support import part


def wave(steps, period, trend=0.0, size=10.0, level=100.0):
    time = np.arange(steps)
    return level + trend * time + size * np.sin(2 * np.pi * time / period)


def noise(steps, seed=0):
    return np.random.default_rng(seed).normal(size=steps)


def dates(steps, step, start="2015-01-05"):
    return pd.date_range(start, periods=steps, freq=step)


@pytest.fixture
def fit(tmp_path):
    def fit(frame, **spec):
        spec = {"task": "forecasting", "target": "y", "order_by": "t"} | spec
        return Predictor(direct.package(direct.train(direct.stored(frame, tmp_path), **spec), tmp_path))

    return fit


def read(model, body, columns):
    return read_rows(body, columns, ReadOptions(), Settings())


def ask(model, request, **options):
    body, options = orjson.dumps(request), PredictOptions(model="m", **options)
    frame = model.task.read_request(model, body, options)
    return model.answer(read(model, body, model.info.features) if frame is None else frame, options).rows


SHAPES = {
    "hourly": (dates(724, "h"), wave(724, 24) + wave(724, 168, level=0, size=6), 24, 24),
    "daily": (dates(314, "D"), wave(314, 7, 0.1), 14, 7),
    "working days": (dates(210, "B"), wave(210, 5, -0.1), 10, 5),
    "weekly": (dates(221, "W"), wave(221, 52.18, 0.1), 13, 52),
    "monthly": (dates(84, "MS"), wave(84, 12) * 1.015 ** np.arange(84), 12, 12),
    "month ends": (dates(48, "ME"), wave(48, 12, 1), 6, 12),
    "quarters": (pd.period_range("2010", periods=44, freq="Q").astype(str), wave(44, 4, 2), 4, 4),
    "yearly": (np.arange(1990, 2025), 50 + 3.0 * np.arange(35), 5, 1),
    "integers": (np.arange(0, 1100, 5), wave(220, 17, 0.2), 20, 17),
    "negative": (np.arange(132), wave(132, 12, -0.5, level=20), 12, 12),
    "yyyymm": (dates(66, "MS").strftime("%Y%m").astype(int), wave(66, 12, 1), 6, 12),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_follows_trend_and_season_at_every_step(fit, shape):
    times, truth, horizon, season = SHAPES[shape]
    frame = pd.DataFrame({"t": times, "y": truth + noise(len(truth))})
    model = fit(frame[:-horizon].sample(frac=1, random_state=0), horizon=horizon)
    reply = ask(model, {})
    assert model.info.spec.season == season
    assert np.abs(reply["predictions"] - truth[-horizon:]).mean() < 0.025 * np.abs(truth).max()
    by_rows = read(model, frame[-horizon:].to_csv(index=False).encode(), model.info.features)
    assert read(model, orjson.dumps([{"t": time} for time in reply["times"]]), model.info.features).equals(by_rows)


@pytest.mark.parametrize(
    "values", [[3, 4], [5, 5, 5, 5, 5, 5, 5], [1, 2, 3, 4, 5, 6], [0] * 30, [0, 0, 4, 0, 1] * 8], ids=str
)
def test_short_flat_and_sparse_series(fit, values):
    forecast = ask(fit(pd.DataFrame({"t": range(len(values)), "y": values}), horizon=3), {"horizon": 100})[
        "predictions"
    ]
    assert len(forecast) == 100 and forecast.min() >= 0 and min(values) <= forecast[0] <= max(values) + 1.01


def test_gaps_keep_the_season_in_step(fit):
    truth = wave(214, 7, 0.2)
    frame = pd.DataFrame({"t": dates(214, "D"), "y": truth + noise(214)})[:200]
    model = fit(frame.drop([*range(170, 181), *range(3, 198, 9)]), horizon=14)
    assert np.abs(ask(model, {})["predictions"] - truth[200:]).mean() < 1
    assert "time_gaps" in [check.code for check in model.package.evaluation().checks]


@pytest.mark.parametrize(("places", "expected"), [([90], 0), (range(6, 112, 12), 300)], ids=["lone", "seasonal"])
def test_a_spike_is_forecast_only_if_it_recurs(fit, places, expected):
    y = wave(112, 12) + noise(112) + 300 * np.isin(np.arange(112), places)
    forecast = ask(fit(pd.DataFrame({"t": dates(100, "MS"), "y": y[:100]})), {})["predictions"]
    assert forecast == approx(wave(112, 12)[100:] + expected * (np.arange(100, 112) == 102), abs=3)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (dates(300, "h") + pd.to_timedelta(noise(300) * 40, "s").round("s"), "1 hour"),
        (pd.date_range("2024-01-01", periods=200, tz="Europe/Berlin"), "1 day"),
        (dates(400, "D")[noise(400) > 0.8], "1 day"),
        (np.round(1950 + np.arange(601) / 12, 3), "0.0833333"),
    ],
    ids=["jitter", "summer time", "mostly gaps", "decimal years"],
)
def test_finds_the_step_of_untidy_times(fit, times, step):
    model = fit(pd.DataFrame({"t": times, "y": noise(len(times))}), estimator="theta", cv=None)
    assert model.info.details["step"] == step
    assert "uneven_times" not in [check.code for check in model.package.evaluation().checks]


def test_backtests_equal_a_loop_written_out(fit):
    y = wave(100, 12, 0.3) + noise(100)
    model = fit(
        pd.DataFrame({"t": range(100), "y": y}), horizon=6, season=12, estimator="seasonal_naive", cv={"folds": 3}
    )
    evaluation = model.package.evaluation()
    maes = [np.abs(y[origin : origin + 6] - y[origin - 12 : origin - 6]).mean() for origin in (76, 82, 88, 94)]
    scales = [np.abs(y[12:origin] - y[: origin - 12]).mean() for origin in (76, 82, 88)]
    assert evaluation.cv.metrics["mae"].folds == approx(maes[:3]) == evaluation.baseline.cv["mae"].folds
    assert evaluation.cv.metrics["mase"].folds == approx(np.divide(maes[:3], scales))
    assert evaluation.holdout.metrics["mae"] == approx(maes[3])
    assert ask(model, {})["predictions"] == approx(y[88:94])
    held = pl.read_parquet(model.package.path("predictions.parquet")).filter(split="holdout")
    assert held["row"].to_list() == list(range(94, 100)) and held["prediction"].to_list() == approx(y[82:88])


def test_later_values_change_no_earlier_backtest(fit):
    y = wave(120, 12, 0.3) + noise(120)
    first, second = (
        fit(pd.DataFrame({"t": range(120), "y": values}), horizon=6, season=12, cv={"folds": 4}).package.evaluation()
        for values in (y, y + 50 * (np.arange(120) >= 108))
    )
    assert first.cv.metrics["mae"].folds[:3] == approx(second.cv.metrics["mae"].folds[:3])
    assert second.cv.metrics["mae"].folds[3] > 40


def test_many_series_keep_their_own_scale_and_end(fit):
    shops = {"big": (1000, 120), "small": (1, 100), "new": (10, 2)}
    frame = pd.concat(
        pd.DataFrame({"shop": shop, "t": dates(steps, "D"), "y": size * (wave(steps, 7) + noise(steps))})
        for shop, (size, steps) in shops.items()
    )
    model = fit(frame, group="shop", horizon=7)
    reply = pd.DataFrame(ask(model, {"horizon": 7}))
    for shop, (size, steps) in shops.items():
        own = reply[reply.series == shop]
        assert own.times.iloc[0].startswith(str(dates(steps + 1, "D")[-1].date()))
        assert own.predictions.to_numpy() == approx(size * wave(steps + 7, 7)[-7:], rel=0.02 if steps > 2 else 0.25)
    assert ask(model, {"series": ["small"]})["predictions"] == approx(reply.predictions[reply.series == "small"])
    with pytest.raises(InvalidInput, match="Did you mean 'small'"):
        ask(model, {"series": ["smal"]})


@pytest.mark.parametrize("walk", [False, True])
def test_intervals_cover_what_they_promise(fit, walk):
    y = noise(60 * 88).reshape(60, 88) * np.arange(1, 61)[:, None]
    y = y.cumsum(axis=1) if walk else y
    frame = pd.DataFrame({"g": np.repeat(range(60), 80), "t": np.tile(range(80), 60), "y": y[:, :80].ravel()})
    low, high = ask(fit(frame, group="g", horizon=8, estimator="exponential_smoothing"), {}, interval=0.8)[
        "intervals"
    ].T
    assert np.mean((low <= y[:, 80:].ravel()) & (y[:, 80:].ravel() <= high)) == approx(0.8, abs=0.08)
    assert (high - low)[7] / (high - low)[0] == approx(8**0.5 if walk else 1, rel=0.25)


@pytest.mark.parametrize("estimator", ["linear", part("random_forest", n_estimators=10), "knn"], ids=str)
def test_any_regressor_follows_a_trend(fit, estimator):
    truth = wave(132, 12, 2)
    model = fit(pd.DataFrame({"t": range(120), "y": truth[:120] + noise(120)}), horizon=12, estimator=estimator)
    assert np.abs(ask(model, {})["predictions"] - truth[120:]).mean() < 4


def test_search_ranks_by_backtests_and_the_spec_repeats(fit):
    frame = pd.DataFrame({"t": range(150), "y": wave(150, 9.3) + 0.1 * noise(150)})
    model = fit(frame, horizon=5, season=1, estimator="ridge", search={"space": {"alpha": [1e6, 0.1]}})
    evaluation = model.package.evaluation()
    assert evaluation.search.best_params == {"alpha": 0.1} and evaluation.cv.selection_biased
    assert evaluation.search.candidates[1].mean == approx(evaluation.cv.metrics["mae"].mean)
    again = fit(frame, **model.info.spec.model_dump())
    assert ask(again, {})["predictions"] == approx(ask(model, {})["predictions"])


def test_columns_known_in_advance(fit):
    offer = np.random.default_rng(1).choice(["none", "sale"], 214, p=[0.8, 0.2])
    truth = wave(214, 7, 0.1) + 30 * (offer == "sale")
    frame = pd.DataFrame({"t": dates(214, "D").strftime("%F"), "offer": offer, "y": truth + noise(214)})
    model = fit(frame[:200], horizon=14, features=["offer"])
    assert model.package.evaluation().cv.metrics["mae"].mean < 1.3
    assert ask(model, {"rows": frame[200:].to_dict("records")})["predictions"] == approx(truth[200:], abs=2)
    later = read(model, frame.to_csv(index=False).encode(), model.task.scored_columns(model.info))
    assert model.task.score(model, later).rows == 14
    with pytest.raises(InvalidInput, match="'offer'"):
        ask(model, {"horizon": 3})
    joblib.dump(model.artifact, stored := io.BytesIO())
    assert b"fitserve" not in stored.getvalue()


@pytest.mark.parametrize(
    ("change", "spec", "words"),
    [
        ({}, {"order_by": None}, "needs `order_by`"),
        ({"t": [*range(29), 5]}, {}, "Rows 6 and 30 have the same 't'"),
        ({"t": [*range(29), 10**9]}, {}, "stray time"),
        ({"t": [*range(29), None]}, {}, "in every row"),
        ({"t": [f"day {number}" for number in range(30)]}, {}, "a date or a number"),
        ({"y": "word"}, {}, "needs numbers"),
        ({}, {"cv": {"folds": 25}}, "room for"),
        ({}, {"cv": {"kind": "kfold"}}, "past to future"),
        ({}, {"estimator": "logistic"}, "not regression"),
        ({}, {"metric": "accuracy"}, "no metric"),
    ],
)
def test_bad_specs_name_the_cause(fit, change, spec, words):
    with pytest.raises(InvalidInput, match=words):
        fit(pd.DataFrame({"t": range(30), "y": noise(30)} | change), **spec)


def test_bad_requests_name_the_cause(fit):
    model = fit(pd.DataFrame({"t": range(30), "y": noise(30)}), horizon=2, estimator="theta", cv=None, holdout=None)
    for request, options, words in [
        ({"horizon": 0}, {}, "greater than or equal to 1"),
        ({"horizn": 3}, {}, "Did you mean 'horizon'"),
        ({"horizon": 10**12}, {}, "reaches 120"),
        ({"rows": [{"t": 29}]}, {}, "Row 1 is not after"),
        ({}, {"interval": 0.9}, "backtests"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            ask(model, request, **options)


@given(
    st.sampled_from(["15min", "h", "D", "B", "bh", "W", "2W", "4W", "MS", "ME", "QS", "QE", "YS", "YE"]),
    st.integers(0, 2000),
)
def test_the_clock_continues_as_pandas_does(step, day):
    times = pd.date_range(pd.Timestamp("2001-01-01") + pd.Timedelta(days=day), periods=150, freq=step, unit="us")
    numbers = as_numbers(pl.Series(times), None)
    clock = Clock.of(numbers[:130], np.diff(numbers[:130]), True, None)
    assert clock.positions(numbers).tolist() == list(range(-129, 21))
    assert clock.numbers(np.arange(-129, 21)).tolist() == numbers.tolist()


@settings(max_examples=20)
@given(st.floats(0.3, 1), st.floats(0.1, 0.3), st.floats(0.5, 1))
def test_the_filter_is_holts_recursion(alpha, beta, phi):
    y, level, trend = noise(400).cumsum(), 0.0, 0.0
    for value in y:
        error = value - level - phi * trend
        level, trend = level + phi * trend + alpha * error, phi * trend + beta * error
    expected = level + trend * np.cumsum(phi ** np.arange(1, 6))
    assert smooth(y[None], 5, [Setting(alpha, beta, phi)])[0] == approx(expected)
