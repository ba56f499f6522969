"""MLflow's scoring protocol."""

from collections.abc import Sequence
from typing import Any

from fitserve.errors import InvalidInput, listing
from fitserve.schemas.protocols import Invocation
from fitserve.serving.compiled.rows import Row
from fitserve.serving.protocols import from_columns, from_lines, from_records

FORMS = "dataframe_split", "dataframe_records", "instances", "inputs"


def from_tensors(given: list[Any] | dict[str, Any], features: Sequence[str]) -> list[Row]:
    """`instances` and `inputs`: columns by name, rows by name, or rows in the order of the features."""
    if isinstance(given, dict):
        return from_columns(list(given), [value if isinstance(value, list) else [value] for value in given.values()])
    if all(isinstance(item, dict) for item in given):
        return from_records(given)
    return from_lines(features, [item if isinstance(item, list) else [item] for item in given])


def rows_of(request: Invocation, features: Sequence[str]) -> list[Row]:
    given = [value for form in FORMS if (value := getattr(request, form)) is not None]
    if len(given) != 1:
        raise InvalidInput(f"The body needs exactly one of {listing(FORMS)}. Send a table as text/csv.")
    if split := request.dataframe_split:
        # pandas numbers the columns of a frame that has no names.
        unnamed = split.columns is None or split.columns == list(range(len(features)))
        return from_lines(features if unnamed else list(map(str, split.columns or [])), split.data)
    return from_tensors(given[0], features)
