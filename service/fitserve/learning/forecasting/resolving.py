"""Checking a forecasting spec against its table."""

from typing import Any

from fitserve import catalogue
from fitserve.catalogue.sequential import FORECASTERS, FORECASTING
from fitserve.errors import InvalidSpec
from fitserve.learning.forecasting.backtests import METRICS
from fitserve.learning.forecasting.panel import read_panel
from fitserve.learning.forecasting.seasons import find_season
from fitserve.learning.forecasting.windows import resolve_windows
from fitserve.learning.regressors import check_fits, check_numeric_target, choose_metric, resolve_regressor
from fitserve.learning.resolving import resolve_features
from fitserve.schemas.spec import Preprocessing, TrainSpec
from fitserve.settings import Settings
from fitserve.tables.stored import StoredTable

MOST_FORECASTS = 2_000_000
USUAL_HORIZON = 10


def resolve_forecaster(spec: TrainSpec, settings: Settings) -> dict[str, Any]:
    if spec.estimator.kind not in FORECASTERS:
        return resolve_regressor(spec, settings)
    if spec.search or spec.preprocessing != Preprocessing():
        field = "search" if spec.search else "preprocessing"
        raise InvalidSpec(f"{spec.estimator.kind!r} takes no `{field}`. Name a regressor to use it.", loc=(field,))
    return {"estimator": catalogue.resolve("estimator", spec.estimator.model_dump(), FORECASTING, ("estimator",))}


def resolve_forecasting(spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
    check_numeric_target(spec, table)
    if spec.order_by is None:
        raise InvalidSpec("Forecasting needs `order_by`, the column of times.", loc=("order_by",))
    names = [spec.targets[0], spec.order_by, *filter(None, [spec.group])]
    for name, use in zip(names, ("target", "order_by", "group"), strict=False):
        table.column(name, (use,))
    if len(set(names)) < len(names):
        raise InvalidSpec("`target`, `order_by` and `group` must be different columns.", loc=("order_by",))
    filled = resolve_forecaster(spec, settings)
    if spec.features:
        filled["features"] = [name for name in resolve_features(spec, table) if name != spec.order_by] or None
    panel = read_panel(table.read(names), spec)
    season = spec.season or find_season(panel.series, panel.clock.seasons())
    horizon = spec.horizon or (season if season > 1 else USUAL_HORIZON)
    if horizon * len(panel.series) > MOST_FORECASTS:
        detail = (
            f"{len(panel.series):,} series of {horizon:,} steps are over the limit of {MOST_FORECASTS:,} forecasts."
        )
        raise InvalidSpec(f"{detail} Lower `horizon`.", loc=("horizon",))
    filled |= resolve_windows(spec, panel.lengths, season, horizon)
    filled |= {"season": season, "horizon": horizon, "refit": True}
    filled["metric"] = choose_metric(spec, METRICS, "mase" if spec.group else "mae")
    resolved = TrainSpec.model_validate(spec.model_dump() | filled)
    check_fits(resolved, settings)
    return resolved
