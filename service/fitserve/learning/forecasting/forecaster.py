"""A stored forecaster. Its forecasts were made in training, so a request only looks them up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitserve.errors import InvalidInput, InvalidTable, suggest
from fitserve.learning.data import as_pandas
from fitserve.learning.forecasting.backtests import forecast_metrics
from fitserve.learning.forecasting.clock import Clock, as_numbers
from fitserve.learning.forecasting.intervals import half_widths
from fitserve.schemas.evaluations import Scores
from fitserve.schemas.predictions import ForecastRequest
from fitserve.schemas.spec import TrainSpec


@dataclass(frozen=True)
class Forecaster:
    spec: TrainSpec
    artifact: dict[str, Any]

    @property
    def clock(self) -> Clock:
        return Clock(**self.artifact["clock"])

    @property
    def reach(self) -> int:
        return self.artifact["forecasts"].shape[1]

    def places_of(self, names: list[Any]) -> np.ndarray:
        places = self.artifact["series"]
        for name in dict.fromkeys(names):
            if name not in places:
                hint = suggest(str(name), map(str, places))
                raise InvalidTable(f"The model has no series {name!r:.80}. {hint}", column=self.spec.group)
        return np.array([places[name] for name in names], int)

    def too_far(self, lead: int) -> InvalidInput:
        return InvalidInput(
            f"That is {lead:,} steps ahead, and this model reaches {self.reach:,}. Train with a longer `horizon`."
        )

    def next_rows(self, request: ForecastRequest, dtypes: dict[str, pl.DataType]) -> pl.DataFrame:
        """The times of the next steps, series by series."""
        steps, spec = request.horizon or self.spec.horizon or 1, self.spec
        if steps > self.reach:
            raise self.too_far(steps)
        if request.series and not spec.group:
            raise InvalidInput("This model has one series, so it takes no `series`.", loc=("series",))
        names = list(dict.fromkeys(request.series or self.artifact["series"]))
        places = self.places_of(names)
        positions = self.artifact["ends"][places, None] + np.arange(1, steps + 1)
        numbers = self.clock.numbers(positions) + self.artifact["shifts"][places, None]
        columns = [self.clock.times(numbers.ravel(), dtypes[str(spec.order_by)]).alias(str(spec.order_by))]
        if spec.group:
            known = pl.Series(spec.group, list(self.artifact["series"]), dtypes[spec.group])
            columns.insert(0, known.gather(np.repeat(places, steps)))
        return pl.DataFrame(columns)

    def locate(self, frame: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each row's series, and how many steps after that series' last value it is."""
        group, clock = self.spec.group, self.clock
        places = self.places_of(frame[group].to_list()) if group else np.zeros(frame.height, int)
        numbers = as_numbers(frame[str(self.spec.order_by)], clock.spelling) - self.artifact["shifts"][places]
        return places, clock.positions(numbers) - self.artifact["ends"][places]

    def values(self, frame: pl.DataFrame, places: np.ndarray, leads: np.ndarray) -> np.ndarray:
        if (leads < 1).any():
            detail = f"Row {np.argmax(leads < 1) + 1} is not after the last value that the model was trained on."
            raise InvalidTable(detail, column=self.spec.order_by)
        if (leads > self.reach).any():
            raise self.too_far(leads.max())
        values = self.artifact["forecasts"][places, leads - 1]
        if self.artifact["effects"] is not None and len(values):
            rows = as_pandas(pl.DataFrame([frame[name] for name in self.spec.features or []]))
            values = values + self.artifact["effects"].predict(rows) * self.artifact["effect_units"][places]
        return np.maximum(values, self.artifact["floors"][places])

    def intervals(self, values: np.ndarray, places: np.ndarray, leads: np.ndarray, coverage: float) -> np.ndarray:
        if self.artifact["spread"] is None:
            detail = "Intervals come from backtests, and this model had neither `cv` nor a `holdout`."
            raise InvalidInput(detail, loc=("query", "interval"))
        half = half_widths(self.artifact["spread"], coverage, leads) * self.artifact["units"][places]
        return np.column_stack([np.maximum(values - half, self.artifact["floors"][places]), values + half])

    def score(self, frame: pl.DataFrame) -> Scores:
        """Rows that are not after the training table, or beyond the model's reach, are left out."""
        frame = frame.filter(frame[self.spec.targets[0]].is_not_null())
        places, leads = self.locate(frame)
        if not len(rows := np.flatnonzero((leads >= 1) & (leads <= self.reach))):
            raise InvalidTable(f"No row has a target in the {self.reach:,} steps after those that it was trained on.")
        actual = frame[self.spec.targets[0]].to_numpy()[rows].astype(float)
        predicted = self.values(frame[rows], places[rows], leads[rows])
        return Scores(
            rows=len(rows), metrics=forecast_metrics(actual, predicted, self.artifact["scales"][places[rows]])
        )
