"""`sgd` on a table that does not fit in the job's memory.

An ordinary job on a random sample fits the preprocessing, and does any search and cross-validation. Then the model
learns every other row too. The rows are first dealt at random into files, so that the table's order does not matter.
"""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fitserve.errors import JobFailed
from fitserve.learning.data import DATE_PARTS, Rows, as_pandas
from fitserve.learning.diagnosis.fingerprints import fingerprints, keep
from fitserve.learning.folds import Fold, reason
from fitserve.learning.metrics import measure
from fitserve.learning.preparation import SPARSE_FROM
from fitserve.learning.results import results
from fitserve.learning.runner import Runner
from fitserve.learning.study import Study, open_study, usable
from fitserve.learning.task import Order, Trained
from fitserve.learning.training import run_study
from fitserve.learning.updating.estimators import Lesson, learn
from fitserve.learning.updating.pipelines import lesson_of
from fitserve.schemas.spec import TrainSpec
from fitserve.tables.stored import StoredTable
from fitserve.tables.streams import batches, rows_at

COPIES_IN_MEMORY = 8
"""An ordinary job holds about this many copies of the prepared table."""
SAMPLE_SHARE, PART_SHARE = 1 / 50, 1 / 100
MOST_SAMPLE_ROWS, MOST_PART_BYTES = 100_000, 32 * 2**20
TEXT_CELLS, ROW_CELLS = 200, 8
ROWS_OF_A_RARE_CLASS = 20
MOST_PASSES, ROWS_WORTH_A_PASS = 5, 2_000_000


def row_bytes(spec: TrainSpec, table: StoredTable) -> int:
    """Roughly, once the row is prepared."""
    columns = [table.column(name) for name in spec.features or []]
    cells = sum({"datetime": len(DATE_PARTS), "text": TEXT_CELLS}.get(column.type, 1) for column in columns)
    levels = sum(column.distinct for column in columns if column.type == "category")
    return 8 * (ROW_CELLS + cells + min(levels, SPARSE_FROM))


def must_stream(order: Order, runner: Runner) -> bool:
    size = order.table.dataset.rows * row_bytes(order.spec, order.table)
    return order.spec.estimator.kind == "sgd" and COPIES_IN_MEMORY * size > runner.memory_bytes


@dataclass(frozen=True)
class Sample(StoredTable):
    """Some rows of a table, which stand in for it."""

    frame: pl.DataFrame

    def scan(self, names: Any = None) -> pl.LazyFrame:
        return (
            self.frame if names is None else pl.DataFrame([self.frame[name] for name in dict.fromkeys(names)])
        ).lazy()


class Stream:
    def __init__(self, order: Order, runner: Runner) -> None:
        self.order, self.runner, self.spec, self.table = order, runner, order.spec, order.table
        spec, size = order.spec, row_bytes(order.spec, order.table)
        named = (*(spec.features or []), *spec.targets, spec.weight, spec.group, spec.order_by)
        self.names, self.rows = list(dict.fromkeys(filter(None, named))), order.table.dataset.rows
        self.part_rows = int(min(MOST_PART_BYTES, PART_SHARE * runner.memory_bytes)) // size + 1
        self.random = np.random.default_rng(spec.seed)
        self.sampled = self.draw(min(self.rows, MOST_SAMPLE_ROWS, int(SAMPLE_SHARE * runner.memory_bytes) // size + 20))
        self.digests: list[np.ndarray] = []

    def parts(self, names: list[str]) -> Iterator[tuple[int, pl.DataFrame]]:
        for number, part in enumerate(batches(self.table, names, self.part_rows)):
            yield number * self.part_rows, part

    def draw(self, count: int) -> Rows:
        """Random rows, and a few of any class that they would miss."""
        drawn = np.sort(self.random.choice(self.rows, count, replace=False))
        for name in self.spec.targets if self.spec.task == "classification" else []:
            known = rows_at(self.table, [name], drawn)[name].drop_nulls().unique().implode()
            missed: dict[Any, list[int]] = {}
            for start, part in self.parts([name]):
                for place in (~part[name].is_in(known)).arg_true():
                    if len(rows := missed.setdefault(part[name][place], [])) < ROWS_OF_A_RARE_CLASS:
                        rows.append(start + place)
            drawn = np.union1d(drawn, np.array([row for rows in missed.values() for row in rows], int))
        return drawn

    def study(self) -> Study:
        dataset = self.table.dataset.model_copy(update={"rows": len(self.sampled)})
        sample = Sample(dataset, self.table.path, rows_at(self.table, self.names, self.sampled))
        return open_study(replace(self.order, table=sample))

    def learnable(self, study: Study, held: Rows) -> Iterator[pl.DataFrame]:
        """The table without the held-out rows, their groups, or anything as late as they are."""
        spec, out = self.spec, study.frame[held]
        hidden = self.sampled[study.table_rows[held]]
        for start, part in self.parts(self.names):
            rows = usable(part, spec)
            part = part[rows[~np.isin(rows + start, hidden)]]
            if spec.group and len(held):
                part = part.filter(~part[spec.group].is_in(out[spec.group].unique().implode(), nulls_equal=True))
            if spec.order_by and len(held):
                part = part.filter((part[spec.order_by] < out[spec.order_by].min()).fill_null(True))
            self.runner.report(0.3 + 0.3 * start / self.rows, "reading")
            if part.height:
                yield part

    def deal(self, study: Study, held: Rows, pipeline: Any, folder: Path) -> list[Path]:
        files, self.digests = [folder / str(number) for number in range(self.rows // self.part_rows + 1)], []
        for part in self.learnable(study, held):
            self.digests.append(fingerprints(part, [*(self.spec.features or []), *self.spec.targets]))
            lesson = lesson_of(pipeline, self.spec, part)
            weights = np.ones(part.height) if lesson.weights is None else lesson.weights
            hands = np.array_split(self.random.permutation(part.height), len(files))
            for place, rows in zip(self.random.permutation(len(files)), hands, strict=True):
                if len(rows):
                    with files[place].open("ab") as file:
                        pickle.dump((lesson.matrix[rows], lesson.y[rows], weights[rows]), file)
        return [file for file in files if file.exists()]

    def lesson_in(self, path: Path) -> Lesson:
        pieces, size = [], path.stat().st_size
        with path.open("rb") as file:
            while file.tell() < size:
                pieces.append(pickle.load(file))
        matrices, y, weights = zip(*pieces, strict=True)
        matrix = sparse.vstack(matrices, "csr") if sparse.issparse(matrices[0]) else np.concatenate(matrices)
        return Lesson(matrix, np.concatenate(y), np.concatenate(weights), int(self.random.integers(2**31)), passes=1)

    def finish(self, study: Study, fold: Fold, held: Rows) -> None:
        """Teach a final fit the whole table, and score it again."""
        assert fold.fitted is not None and fold.train_rows is not None
        pipeline = fold.fitted.export(as_pandas(study.frame[self.spec.features or []].head(2)))
        passes = min(MOST_PASSES, ROWS_WORTH_A_PASS // self.rows + 1, self.spec.estimator.params["max_iter"])
        with TemporaryDirectory() as folder:
            files = self.deal(study, held, pipeline, Path(folder))
            turns = [files[place] for _ in range(passes) for place in self.random.permutation(len(files))]
            for turn, path in enumerate(turns):
                try:
                    learn("sgd", pipeline[-1], self.lesson_in(path))
                except ValueError as error:
                    raise JobFailed(f"sgd could not be fitted: {reason(error)}") from error
                self.runner.report(0.6 + 0.35 * turn / len(turns), "streaming")
        fold.train_output = fold.fitted.output(study.problem.columns, fold.train_rows)
        if fold.output is not None:
            fold.output = fold.fitted.output(study.problem.columns, study.holdout)
            fold.metrics = measure(study.problem.take(study.holdout), fold.output)


@dataclass
class Sampling:
    """A runner whose progress is the first part of the job's."""

    runner: Runner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.runner, name)

    def report(self, fraction: float, stage: str) -> None:
        self.runner.report(0.3 * fraction, stage)


def train_streaming(order: Order, runner: Runner) -> Trained:
    stream = Stream(order, runner)
    study = stream.study()
    run = run_study(study, Sampling(runner))
    stream.finish(study, run.scored, study.holdout if order.holdout is None else study.holdout[:0])
    if run.served is not run.scored:
        stream.finish(study, run.served, study.holdout[:0])
    trained, digests = results(run), np.concatenate(stream.digests)
    digests.sort()
    keep(trained, digests, study.frame)
    trained.evaluation.details["streamed"] = {"rows": len(digests), "sample_rows": len(stream.sampled)}
    if trained.predictions is not None:
        trained.predictions = trained.predictions.with_columns(
            row=stream.sampled[trained.predictions["row"].to_numpy()]
        )
    return trained
