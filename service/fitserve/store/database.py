"""Connections, transactions and migrations."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, Row, Select, create_engine, event
from sqlalchemy.exc import OperationalError

from fitserve.errors import Unavailable
from fitserve.schemas.common import Paging

Transaction = Connection
Record = Row[Any]
SQLITE_SETUP = "busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL"


def set_up_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None
    for pragma in SQLITE_SETUP:
        connection.execute(f"PRAGMA {pragma}")


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


class Database:
    def __init__(self, url: str) -> None:
        self.sqlite = url.startswith("sqlite")
        self.engine = create_engine(url, pool_size=10, max_overflow=50, pool_pre_ping=not self.sqlite)
        if self.sqlite:
            event.listen(self.engine, "connect", set_up_sqlite)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except OperationalError as error:
            raise Unavailable("The database did not answer. Try again.") from error

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Durable once the block has ended."""
        with self.read() as connection:
            if self.sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        with self.write() as connection:
            command.upgrade(migration_config(connection), "head")


def page(tx: Transaction, query: Select, paging: Paging) -> tuple[list[Record], str | None]:
    """Some of the query's rows, newest first, and the cursor of the rest."""
    seq = query.selected_columns.seq
    if paging.cursor:
        query = query.where(seq < int(paging.cursor))
    rows = list(tx.execute(query.order_by(seq.desc()).limit(paging.limit + 1)))
    return rows[: paging.limit], str(rows[-2].seq) if len(rows) > paging.limit else None
