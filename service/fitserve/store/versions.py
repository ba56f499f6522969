"""What datasets and models share: names with numbered versions."""

import time
from typing import Any

from sqlalchemy import ColumnElement, Table, exists, func, select, true
from sqlalchemy.dialects import postgresql, sqlite

from fitserve.schemas.common import Paging
from fitserve.store import schema
from fitserve.store.database import Record, Transaction, page


def upsert(tx: Transaction, table: Table) -> Any:
    return (sqlite if tx.dialect.name == "sqlite" else postgresql).insert(table)


def within(name: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    # SQLite's LIKE ignores case.
    return func.substr(name, 1, len(prefix)) == prefix if prefix else true()


class Versions:
    def __init__(self, table: Table) -> None:
        self.table = table

    def add(self, tx: Transaction, name: str, **values: Any) -> Record:
        """Numbers come from a counter that outlives deletions, so none is used twice."""
        counter = schema.names.c.last_version
        count = upsert(tx, schema.names).values(kind=self.table.name, name=name, last_version=1)
        count = count.on_conflict_do_update(index_elements=["kind", "name"], set_={"last_version": counter + 1})
        values |= {"name": name, "version": tx.scalar(count.returning(counter)), "created_at": time.time()}
        return tx.execute(self.table.insert().values(values).returning(self.table)).one()

    def find(self, tx: Transaction, name: str, version: int | None = None, lock: bool = False) -> Record | None:
        """That version, or the newest."""
        query = select(self.table).where(self.table.c.name == name).order_by(self.table.c.version.desc()).limit(1)
        query = query if version is None else query.where(self.table.c.version == version)
        return tx.execute(query.with_for_update() if lock else query).first()

    def of(self, tx: Transaction, name: str) -> list[Record]:
        return list(tx.execute(select(self.table).where(self.table.c.name == name).order_by(self.table.c.version)))

    def names(self, tx: Transaction, prefix: str) -> list[str]:
        return list(
            tx.scalars(select(self.table.c.name).where(within(self.table.c.name, prefix)).distinct().limit(2000))
        )

    def list_all(self, tx: Transaction, prefix: str, paging: Paging) -> tuple[list[Record], str | None]:
        columns = [column for column in self.table.c if column.name != "profile"]
        return page(tx, select(*columns).where(within(self.table.c.name, prefix)), paging)

    def list_newest(self, tx: Transaction, prefix: str, paging: Paging) -> tuple[list[Record], str | None]:
        later = self.table.alias()
        newest = ~exists().where(later.c.name == self.table.c.name, later.c.version > self.table.c.version)
        return page(tx, select(self.table).where(newest, within(self.table.c.name, prefix)), paging)

    def list_versions(self, tx: Transaction, name: str, paging: Paging) -> tuple[list[Record], str | None]:
        return page(tx, select(self.table).where(self.table.c.name == name), paging)

    def remove(self, tx: Transaction, record: Record) -> None:
        tx.execute(self.table.delete().where(self.table.c.seq == record.seq))


def ref_of(record: Record) -> str:
    return f"{record.name}:{record.version}"


def users_of(tx: Transaction, dataset: str) -> list[tuple[str, str]]:
    """The models and unfinished jobs that use a dataset version, each as its name and a description."""

    def using(table: Table) -> Any:
        return select(table).where((table.c.dataset == dataset) | (table.c.holdout_dataset == dataset)).limit(20)

    unfinished = using(schema.jobs).where(schema.jobs.c.state.in_(("queued", "running")))
    # Jobs come first: one that ends between the two queries is then found as its model.
    return [
        *((job.name, f"job {job.id}") for job in tx.execute(unfinished)),
        *((model.name, f"model {ref_of(model)}") for model in tx.execute(using(schema.models))),
    ]


datasets, models = Versions(schema.datasets), Versions(schema.models)
