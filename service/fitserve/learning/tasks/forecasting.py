"""The next values of one series or many."""

from typing import Any

import orjson
import polars as pl
from pydantic import ValidationError

from fitserve.catalogue.sequential import FORECASTING
from fitserve.errors import InvalidInput, listing
from fitserve.learning.data import as_pandas
from fitserve.learning.forecasting.forecaster import Forecaster
from fitserve.learning.forecasting.resolving import resolve_forecasting
from fitserve.learning.forecasting.results import results
from fitserve.learning.forecasting.training import run_course
from fitserve.learning.runner import Runner
from fitserve.learning.task import Answer, Loaded, Order, Task, Trained
from fitserve.schemas.evaluations import Scores
from fitserve.schemas.predictions import ForecastRequest, PredictOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.settings import Settings
from fitserve.tables.profile import as_rows
from fitserve.tables.reader import Body
from fitserve.tables.stored import StoredTable
from fitserve.tables.values import DTYPES


def horizon_request(body: Body, order_by: str | None) -> ForecastRequest | None:
    """None where the body is a table."""
    try:
        document = orjson.loads(body or b"{}") if isinstance(body, bytes) else None
    except orjson.JSONDecodeError:
        return None
    if not isinstance(document, dict) or "rows" in document or (order_by in document and order_by != "horizon"):
        return None
    try:
        return ForecastRequest.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f'{fault["msg"]}. Send a body such as {{"horizon": 12}}.', loc=fault["loc"]) from error


class Forecasting(Task):
    name = FORECASTING
    options = frozenset({"interval"})

    def resolve(self, spec: TrainSpec, table: StoredTable, settings: Settings) -> TrainSpec:
        return resolve_forecasting(spec, table, settings)

    def train(self, order: Order, runner: Runner) -> Trained:
        return results(run_course(order, runner))

    def read_request(self, model: Loaded, body: Body, options: PredictOptions) -> pl.DataFrame | None:
        spec = model.info.spec
        if (request := horizon_request(body, spec.order_by)) is None:
            return None
        if spec.features:
            names = listing([feature.name for feature in model.info.features])
            raise InvalidInput(f"This model needs future values of its features. Send `rows` with {names}.")
        dtypes = {feature.name: DTYPES[feature.type] for feature in model.info.features}
        return Forecaster(spec, model.artifact).next_rows(request, dtypes)

    def answer(self, model: Loaded, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        spec, forecaster = model.info.spec, Forecaster(model.info.spec, model.artifact)
        places, leads = forecaster.locate(frame)
        answer = Answer({"predictions": forecaster.values(frame, places, leads)})
        for field, name in ("times", spec.order_by), ("series", spec.group):
            if name:
                answer.rows[field] = [row[name] for row in as_rows(frame[name].to_frame()).rows]
        if options.interval:
            answer.rows["intervals"] = forecaster.intervals(answer.rows["predictions"], places, leads, options.interval)
        if (leads > (spec.horizon or 1)).any():
            answer.warnings.append(f"Forecasts beyond {spec.horizon:,} steps were not backtested.")
        return answer

    def probe(self, model: Loaded, frame: pl.DataFrame) -> dict[str, Any]:
        effects, spec = model.artifact["effects"], model.info.spec
        sizes = [] if effects is None else effects.predict(as_pandas(frame[spec.features or []]))
        return {"forecasts": model.artifact["forecasts"][:20, 0], "effects": sizes}

    def score(self, model: Loaded, frame: pl.DataFrame) -> Scores:
        return Forecaster(model.info.spec, model.artifact).score(frame)


TASKS = [Forecasting()]
