"""Keys, kept as digests."""

import time

from sqlalchemy import select

from fitserve.schemas.common import Paging
from fitserve.store.database import Record, Transaction, page
from fitserve.store.schema import keys
from fitserve.store.versions import within


def add(tx: Transaction, **values: str) -> Record:
    return tx.execute(keys.insert().values(created_at=time.time(), **values).returning(keys)).one()


def find(tx: Transaction, digest: str) -> Record | None:
    return tx.execute(select(keys).where(keys.c.digest == digest)).first()


def list_all(tx: Transaction, prefix: str, paging: Paging) -> tuple[list[Record], str | None]:
    return page(tx, select(keys).where(within(keys.c.prefix, prefix)), paging)


def remove(tx: Transaction, key_id: str, prefix: str) -> bool:
    return bool(tx.execute(keys.delete().where(keys.c.id == key_id, within(keys.c.prefix, prefix))).rowcount)
