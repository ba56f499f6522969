"""A loaded model, which answers rows."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from math import inf
from typing import Any

import orjson
import polars as pl

from fitserve.discovery import discover
from fitserve.errors import InvalidInput, InvalidTable, listing
from fitserve.learning.data import as_pandas
from fitserve.learning.findings.levels import LEVELS
from fitserve.learning.folds import reason
from fitserve.learning.output import Output, class_arrays, output_of
from fitserve.learning.task import Answer, find_task
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.artifact import load_artifact
from fitserve.serving.compiled.inputs import Layout
from fitserve.serving.compiled.program import ARRAYS, STEPS, Plan, Program, operations
from fitserve.serving.compiled.rows import Line, Row, RowReader
from fitserve.serving.package import ARTIFACT, INFO, Package
from fitserve.tables.cells import NotPlain

MODEL_OPTIONS = "threshold", "interval", "explain", "inverse"
PLAIN_OPTIONS = frozenset({"model", "absent", "threshold", "interval"})
"""These look at the answer alone."""
NO_TABLE: Any = None
LARGEST_DENSE_CELLS = 2**22
SPARSE_WIDTH = 5000
"""A program holds its matrices dense, so many rows of one this wide are quicker through the pipeline."""
JSON_GROWTH = 8
"""About how much larger a document is in memory than on disk."""

operations()  # The kernel is built now, and not for a request.


def unseen_warnings(unseen: Mapping[str, Iterable[str]]) -> list[str]:
    return [
        f"Column {name!r} has values not seen in training: {listing(sorted(new))}."
        for name, new in unseen.items()
        if new
    ]


class Predictor:
    def __init__(self, package: Package, count: Callable[[int], object] = bool) -> None:
        """`count` is told the number of rows of each answer."""
        self.package, self.ref, self.info, self.count = package, package.ref, package.info, count
        self.task = find_task(self.info.spec.task)
        self.features = [feature.name for feature in self.info.features]
        self.most_rows = self.info.details.get("rows_at_a_time", inf)
        """Set by a model whose memory grows with its training rows times the rows that it is asked about."""
        self.files: dict[str, bytes | None] = {}
        levels = orjson.loads(package.file(LEVELS) or b"{}")
        self.levels = {name: set(seen) for name, seen in levels.items()}
        self.program: Program | None = None
        self.row_seconds = inf
        """What one row costs the compiled form; infinite where any of the work is the library's."""
        if document := package.file(STEPS):
            self.program = Program(Plan.load(document, package.path(ARRAYS)), lambda: self.artifact)
            self.layout = Layout(self.info.features, levels)
            self.reader = RowReader(self.info.features, self.layout)
            if not self.program.plan.library_calls:
                self.row_seconds = self.time_a_row()

    def time_a_row(self) -> float:
        costs, body = [], self.info.example.model_dump_json().encode()
        with suppress(NotPlain):
            for _ in range(3):
                started = time.thread_time()
                self.plain_output(self.reader.lines(body))
                costs.append(time.thread_time() - started)
        return min(costs, default=inf)

    @cached_property
    def artifact(self) -> Any:
        return load_artifact(self.package)

    def file(self, name: str) -> bytes | None:
        if name not in self.files:
            self.files[name] = self.package.file(name)
        return self.files[name]

    def size(self) -> int:
        """About how many bytes it holds. That grows when a request needs the artifact or another file."""

        def stored(*names: str) -> int:
            return sum(self.package.files[name]["bytes"] for name in names if name in self.package.files)

        artifact = [ARTIFACT] if "artifact" in vars(self) or self.program is None else []
        return JSON_GROWTH * stored(INFO, LEVELS, STEPS) + stored(ARRAYS, *artifact, *self.files)

    def output(self, frame: pl.DataFrame) -> Output:
        if frame.is_empty():
            return self.output(frame.clear(1)).take(slice(0))
        if frame.height > self.most_rows:
            return Output.join([self.output(part) for part in frame.iter_slices(self.most_rows)])
        width = self.program.plan.width if self.program else 0
        if self.program and (width < SPARSE_WIDTH or width * frame.height < LARGEST_DENSE_CELLS):
            with suppress(ValueError):
                return self.program(self.layout.read(frame))
        rows = as_pandas(pl.DataFrame([frame[name] for name in self.features]))
        try:
            return output_of(self.artifact, rows, class_arrays(self.info.classes))
        except ValueError as error:
            raise InvalidTable(f"Model {self.ref} cannot take these rows: {reason(error)}") from error

    def warnings(self, frame: pl.DataFrame) -> list[str]:
        present = (name for name in self.levels if name in frame)
        return unseen_warnings({name: set(frame[name].unique().drop_nulls()) - self.levels[name] for name in present})

    def answer(self, frame: pl.DataFrame, options: PredictOptions) -> Answer:
        answer = self.task.answer(self, frame, options)
        answer.warnings += self.warnings(frame)
        self.apply_options(frame, options, answer)
        self.count(frame.height)
        return answer

    def apply_options(self, frame: pl.DataFrame, options: PredictOptions, answer: Answer) -> None:
        known = dict(discover("fitserve.serving.options", "OPTION"))
        for name in MODEL_OPTIONS:
            value = getattr(options, name)
            if value is None or value is False or name in self.task.options:
                continue
            if name not in known:
                raise InvalidInput(f"A {self.task.name} model does not take `{name}`.", loc=("query", name))
            known[name](self, frame, options, answer)

    def plain_lines(self, given: bytes | list[Row]) -> list[Line]:
        """A JSON body or its parsed rows, for `answer_plainly`. It raises `NotPlain` where they need a table."""
        if self.program is None:
            raise NotPlain
        return self.reader.lines(given)

    def plain_output(self, lines: list[Line]) -> tuple[Output, dict[str, set[str]]]:
        if self.program is None or not 0 < len(lines) <= self.most_rows:
            raise NotPlain
        inputs, unseen = self.reader.read(lines)
        try:
            return self.program(inputs), unseen
        except ValueError:
            raise NotPlain from None

    def answer_plainly(self, lines: list[Line], options: PredictOptions | None = None) -> Answer:
        """What `answer` gives for these rows. It raises `NotPlain` where they or the options need a table."""
        if options and not PLAIN_OPTIONS.issuperset(options.model_fields_set):
            raise NotPlain
        (output, unseen), classes = self.plain_output(lines), self.info.classes
        if classes is None:
            answer = Answer({"predictions": output.values}, {}, [])
        else:
            answer = Answer({"predictions": [classes[i] for i in output.values.tolist()]}, {"classes": classes}, [])
        if output.proba is not None:
            answer.rows["probabilities"] = output.proba
        if unseen:
            answer.warnings = unseen_warnings({name: unseen.get(name, ()) for name in self.levels})
        if options:
            self.apply_options(NO_TABLE, options, answer)
        self.count(len(lines))
        return answer
