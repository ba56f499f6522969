"""A few rows with the model's answers, which say after a library upgrade whether it still answers the same."""

import io
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
import polars as pl

from fitserve.learning.data import as_pandas
from fitserve.learning.output import Output, class_arrays, output_of
from fitserve.learning.task import Trained, find_task
from fitserve.schemas.models import ModelInfo

ROWS, ANSWERS = "probe-rows.parquet", "probe-answers.json"
MOST_ROWS = 32
TOLERANCE = 1e-9
log = logging.getLogger(__name__)


@dataclass
class Probed:
    """A model that answers by its artifact alone."""

    info: ModelInfo
    artifact: Any
    file: Callable[[str], bytes | None]
    ref: str = "probed"

    def output(self, frame: pl.DataFrame) -> Output:
        classes = class_arrays(self.info.classes)
        rows = pl.DataFrame([frame[feature.name] for feature in self.info.features])
        return output_of(self.artifact, as_pandas(rows), classes)

    def answers(self, rows: pl.DataFrame) -> bytes:
        found = find_task(self.info.spec.task).probe(self, rows)
        return orjson.dumps(found, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)

    def is_unchanged(self) -> bool:
        rows, expected = self.file(ROWS), self.file(ANSWERS)
        if rows is None or expected is None:
            return False
        return agree(orjson.loads(expected), orjson.loads(self.answers(pl.read_parquet(rows))))


def agree(before: Any, after: Any) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return all(name in after and agree(value, after[name]) for name, value in before.items())
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(agree, before, after))
    if isinstance(before, float) and isinstance(after, float):
        return abs(before - after) <= TOLERANCE * max(abs(before), 1e-3)
    return before == after


def attach(trained: Trained) -> None:
    # Releases differ most often in how they treat missing values, so one row has nothing else.
    rows = pl.concat([trained.sample.head(MOST_ROWS - 1), trained.sample.clear(1)])
    try:
        answers = Probed(trained.info, trained.artifact, trained.files.get).answers(rows)
    except Exception:
        log.warning("A model could not be probed, so a library upgrade will require training it again", exc_info=True)
        return
    rows.write_parquet(stored := io.BytesIO())
    trained.files |= {ROWS: stored.getvalue(), ANSWERS: answers}
