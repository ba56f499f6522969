"""How many versions of a model are kept."""

from sqlalchemy import select

from fitserve.store.database import Record, Transaction
from fitserve.store.schema import aliases, models, names


def keep_last(tx: Transaction, name: str) -> int | None:
    return tx.scalar(select(names.c.keep_last).filter_by(kind=models.name, name=name))


def set_keep_last(tx: Transaction, name: str, versions: int | None) -> None:
    tx.execute(names.update().filter_by(kind=models.name, name=name).values(keep_last=versions))


def surplus(tx: Transaction, name: str) -> list[Record]:
    """The versions that are older than those to keep, and that no alias points at."""
    if (kept := keep_last(tx, name)) is None:
        return []
    pointed_at = set(tx.scalars(select(aliases.c.version).filter_by(name=name)))
    older = select(models).filter_by(name=name).order_by(models.c.version.desc()).offset(kept)
    return [record for record in tx.execute(older) if record.version not in pointed_at]
