"""The mean prediction for training rows when one column is set to each of some values."""

import numpy as np
import polars as pl

from fitserve.errors import InvalidInput, JobFailed, suggest
from fitserve.learning.analyses import Case, Kind, Result
from fitserve.learning.diagnosis.explaining import explained, scale_of
from fitserve.learning.diagnosis.inspection import predicts_one_column
from fitserve.learning.diagnosis.reference import reference
from fitserve.schemas.analyses import PartialDependence
from fitserve.schemas.models import ModelInfo
from fitserve.tables.profile import as_rows

MOST_ROWS = 1000
RANGE = 0.05, 0.95


def check(info: ModelInfo, request: PartialDependence) -> None:
    types, name = {feature.name: feature.type for feature in info.features}, request.column
    if not predicts_one_column(info.spec):
        raise InvalidInput("`partial_dependence` needs a classifier or regressor with one target.", loc=("kind",))
    if name not in types:
        raise InvalidInput(f"The model has no feature {name!r:.80}. {suggest(name, types)}", loc=("column",))
    if types[name] == "text":
        raise InvalidInput(f"{name!r} is free text, which has no range of values to try.", loc=("column",))


def grid(column: pl.Series, points: int) -> pl.Series:
    """All the values, or else the commonest levels, or numbers at evenly spaced percentiles."""
    values = column.drop_nulls().sort()
    if values.n_unique() <= points:
        return values.unique(maintain_order=True)
    if values.dtype == pl.String:
        commonest = np.argsort(-values.unique_counts().to_numpy().astype(int), kind="stable")
        return values.unique(maintain_order=True)[commonest[:points]]
    return values[(np.linspace(*RANGE, points) * len(values)).astype(int)].unique(maintain_order=True)


def partial_dependence(case: Case, request: PartialDependence) -> Result:
    info, training = case.model.info, reference(case.model)
    assert training is not None
    values, rows = grid(training[request.column], request.points), training.head(MOST_ROWS)
    if values.is_empty():
        raise JobFailed(f"{request.column!r} is empty in the training rows.")
    labels = (info.classes or [None]) if info.spec.positive_label is None else [info.spec.positive_label]
    means = []
    for place in range(len(values)):
        case.runner.report(0.95 * place / len(values), "predicting")
        output = case.model.output(rows.with_columns(values.new_from_index(place, rows.height)))
        wanted = [np.full(rows.height, info.classes.index(label)) if info.classes else None for label in labels]
        means.append([float(explained(output, classes).mean()) for classes in wanted])
    return {
        "column": request.column,
        "values": [row[request.column] for row in as_rows(values.to_frame()).rows],
        "curves": [{"label": label, "means": line} for label, *line in zip(labels, *means, strict=True)],
        "scale": scale_of(output, bool(info.classes)),
    }


ANALYSES = [Kind("partial_dependence", partial_dependence, check, needs_table=False)]
