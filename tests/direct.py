"""Training and predicting in the test's own process, which is much quicker than through a server."""

import time
import warnings
from datetime import UTC, datetime

from fitserve.learning.resolving import infer_task
from fitserve.learning.task import Order, find_task
from fitserve.schemas.datasets import Dataset, ReadOptions
from fitserve.schemas.spec import TrainSpec
from fitserve.serving.package import Package, write_package
from fitserve.settings import Settings
from fitserve.tables.reader import read_table
from fitserve.tables.stored import StoredTable
from support import unique


class InlineRunner:
    cores, memory_bytes = 1, 2**32

    def __init__(self):
        self.started = time.time()

    def map(self, task, shared, items, threads=1):
        return ((item, task(shared, item)) for item in items)

    def report(self, fraction, stage):
        assert 0 <= fraction <= 1


def stored(frame, folder):
    table, path = read_table(frame.to_csv(index=False).encode(), ReadOptions(), Settings()), folder / unique()
    table.frame.write_parquet(path)
    summary = {"dataset": "table:1", "name": "table", "version": 1, "sha256": "", "created_at": datetime.now(UTC)}
    return StoredTable(Dataset(rows=table.frame.height, **summary, **dict(table.profile)), path)


def order(table, **requested):
    spec = TrainSpec.model_validate({"dataset": "table:1"} | requested)
    task = find_task(spec.task or infer_task(spec, table))
    return Order(task.resolve(spec.model_copy(update={"task": task.name}), table, Settings()), requested, table)


def train(table, **requested):
    resolved = order(table, **requested)
    with warnings.catch_warnings(action="ignore"):
        return find_task(resolved.spec.task).train(resolved, InlineRunner())


def package(trained, folder):
    written = write_package(trained, folder / unique())
    return Package("model:1", written.sha256, written.folder.joinpath)
