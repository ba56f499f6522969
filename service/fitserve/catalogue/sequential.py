"""Forecasters and bandits. Both tasks take any regressor too."""

from fitserve.catalogue.entry import Entry

FORECASTING, BANDIT = "forecasting", "bandit"
FORECASTERS = {
    "auto": "Weighs smoothing, theta and regressors on lags by their backtests.",
    "exponential_smoothing": "A smoothed level and trend, with the seasons taken out first.",
    "growth": "Exponential smoothing of the logarithms, for growth by a steady rate.",
    "theta": "A smoothed level that drifts by half of the long-run slope.",
    "seasonal_naive": "The last season again.",
}

ENTRIES = [
    *(Entry(kind, summary, {FORECASTING: None}) for kind, summary in FORECASTERS.items()),
    Entry("auto", "Picks a linear model or boosted trees for the rewards.", {BANDIT: None}, update=True),
]
