"""Copying the database of one store into another, which may be of the other kind."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import func, select

from fitserve.store import Store, schema
from fitserve.store.database import Record, Transaction, now
from fitserve.store.jobs import QUEUED
from fitserve.store.versions import upsert

HOLD_S = 3600
BATCH = 1000
OF_ONE_STORE = schema.loose_blobs, schema.holds, schema.revision
COPIED = [table for table in schema.metadata.sorted_tables if table not in OF_ONE_STORE]


def is_empty(tx: Transaction) -> bool:
    return all(tx.execute(select(table).limit(1)).first() is None for table in COPIED)


def stored_versions(store: Store) -> tuple[list[Record], list[Record]]:
    """Where every dataset and every model is kept."""
    with store.read() as tx:
        datasets, models = (
            list(tx.execute(select(*table.c["name", "version", "blob", "blob_sha256"]).order_by(table.c.seq)))
            for table in (schema.datasets, schema.models)
        )
    return datasets, models


def copy_rows(source: Store, target: Transaction) -> None:
    """All rows as they were at one moment. Jobs that were running are queued."""
    with source.read() as tx:
        for table in COPIED:
            for rows in tx.execute(select(table).execution_options(yield_per=BATCH)).mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in rows])
            if target.dialect.name == "postgresql" and "seq" in table.c:
                target.execute(
                    select(func.setval(func.pg_get_serial_sequence(table.name, "seq"), func.max(table.c.seq)))
                )
    target.execute(schema.jobs.update().filter_by(state="running").values(QUEUED))


def hold_blobs(store: Store) -> None:
    """Keep every process from sweeping for the next while."""
    with store.write() as tx:
        until = now(tx) + HOLD_S
        hold = upsert(tx, schema.holds).values(owner=store.presence.id, until=until)
        tx.execute(hold.on_conflict_do_update(index_elements=["owner"], set_={"until": until}))


@contextmanager
def holding_blobs(store: Store) -> Iterator[None]:
    hold_blobs(store)
    try:
        yield
    finally:
        with store.write() as tx:
            tx.execute(schema.holds.delete().filter_by(owner=store.presence.id))
