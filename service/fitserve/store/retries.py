"""Idempotency keys. A key is stored in the transaction that makes its result, so neither exists without the other."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel
from sqlalchemy import select

from fitserve.errors import Conflict, FitserveError, InvalidInput
from fitserve.schemas.keys import Caller
from fitserve.store.database import Transaction
from fitserve.store.schema import retries
from fitserve.store.versions import upsert

if TYPE_CHECKING:
    from fitserve.store import Store

KEPT_S = 24 * 3600
Made = TypeVar("Made", bound=BaseModel)
Keep = Callable[[Transaction, BaseModel], None]


@dataclass(frozen=True)
class Retrying(Caller):
    """A caller whose request has an `Idempotency-Key`."""

    idempotency_key: str = ""
    request: str = ""
    """A digest of what was asked."""


def once(store: "Store", caller: Caller, kind: type[Made], make: Callable[[Keep], Made], content: str = "") -> Made:
    """What `make` returns, or what it returned for this caller's key before.

    `make` calls the function that it is given, with its result, in the transaction that stores that result.
    `content` is a digest of a body that is not JSON.
    """
    if not isinstance(caller, Retrying):
        return make(lambda tx, made: None)
    request, identity = caller.request + content, {"caller": caller.id, "key": caller.idempotency_key}

    def earlier() -> Made | None:
        with store.read() as tx:
            record = tx.execute(select(retries).filter_by(**identity).where(retries.c.until > time.time())).first()
        if record and record.request != request:
            where = "header", "Idempotency-Key"
            raise InvalidInput("This Idempotency-Key was used for another request. Send a new key.", loc=where)
        return kind.model_validate(record.result) if record else None

    def keep(tx: Transaction, made: BaseModel) -> None:
        values = {"request": request, "result": made.model_dump(mode="json"), "until": time.time() + KEPT_S}
        insert, expired = upsert(tx, retries).values(identity | values), retries.c.until <= time.time()
        insert = insert.on_conflict_do_update(index_elements=list(identity), set_=values, where=expired)
        if tx.scalar(insert.returning(retries.c.key)) is None:
            raise Conflict("A request with this Idempotency-Key has just been answered. Send it again.")

    if first := earlier():
        return first
    try:
        return make(keep)
    except FitserveError:
        if first := earlier():
            return first
        raise


def forget_expired(tx: Transaction) -> None:
    tx.execute(retries.delete().where(retries.c.until <= time.time()))
