"""A loaded model, which answers rows."""

from functools import cached_property
from typing import Any

import numpy as np
import orjson
import polars as pl

from fitserve.discovery import discover
from fitserve.errors import InvalidInput, InvalidTable, listing
from fitserve.learning.data import as_pandas
from fitserve.learning.findings.levels import LEVELS
from fitserve.learning.folds import reason
from fitserve.learning.output import Output, output_of
from fitserve.learning.task import Answer, find_task
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.artifact import load_artifact
from fitserve.serving.package import Package

MODEL_OPTIONS = "threshold", "interval", "explain", "inverse"


class Predictor:
    def __init__(self, package: Package) -> None:
        self.package, self.ref, self.info = package, package.ref, package.info
        self.task = find_task(self.info.spec.task)
        self.files: dict[str, bytes | None] = {}
        self.levels = {name: set(levels) for name, levels in orjson.loads(package.file(LEVELS) or b"{}").items()}

    @cached_property
    def artifact(self) -> Any:
        return load_artifact(self.package)

    def file(self, name: str) -> bytes | None:
        if name not in self.files:
            self.files[name] = self.package.file(name)
        return self.files[name]

    def output(self, frame: pl.DataFrame) -> Output:
        if frame.is_empty():
            return self.output(frame.clear(1)).take(slice(0))
        classes = None if self.info.classes is None else np.array(self.info.classes)
        rows = as_pandas(pl.DataFrame([frame[feature.name] for feature in self.info.features]))
        try:
            return output_of(self.artifact, rows, classes)
        except ValueError as error:
            raise InvalidTable(f"Model {self.ref} cannot take these rows: {reason(error)}") from error

    def warnings(self, frame: pl.DataFrame) -> list[str]:
        unseen = {
            name: sorted(set(frame[name].drop_nulls().unique().to_list()) - levels)
            for name, levels in self.levels.items()
            if name in frame
        }
        return [
            f"Column {name!r} has values not seen in training: {listing(new)}." for name, new in unseen.items() if new
        ]

    def answer(self, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        answer = self.task.answer(self, frame, options)
        answer.warnings += self.warnings(frame)
        known = dict(discover("fitserve.serving.options", "OPTION"))
        for name in MODEL_OPTIONS:
            value = getattr(options, name)
            if value is None or value is False or name in self.task.options:
                continue
            if name not in known:
                raise InvalidInput(f"A {self.task.name} model does not take `{name}`.", loc=("query", name))
            known[name](self, frame, options, answer)
        return answer
