"""Movable names for model versions."""

from collections.abc import Iterable

from sqlalchemy import select

from fitserve.store.database import Transaction
from fitserve.store.schema import aliases
from fitserve.store.versions import upsert


def of(tx: Transaction, names: Iterable[str]) -> dict[str, dict[str, int]]:
    """For each of these models, the version that each of its aliases points at."""
    found: dict[str, dict[str, int]] = {name: {} for name in names}
    for row in tx.execute(select(aliases).where(aliases.c.name.in_(found)).order_by(aliases.c.alias)):
        found[row.name][row.alias] = row.version
    return found


def point(tx: Transaction, name: str, alias: str, version: int) -> None:
    insert = upsert(tx, aliases).values(name=name, alias=alias, version=version)
    tx.execute(insert.on_conflict_do_update(index_elements=["name", "alias"], set_={"version": version}))


def remove(tx: Transaction, name: str, alias: str) -> bool:
    return bool(tx.execute(aliases.delete().where(aliases.c.name == name, aliases.c.alias == alias)).rowcount)
