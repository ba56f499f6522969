"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Double, Engine, Row, Select, create_engine, event, exc, func, select

from fitserve.errors import DiskFull, Unavailable, Unusable
from fitserve.schemas.common import Paging

Transaction = Connection
Record = Row[Any]
SQLITE_SETUP = "busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 8388608"
POSTGRES_CONNECTION = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
POSTGRES_DISK_FULL = "53100"


def set_up_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None
    for pragma in SQLITE_SETUP:
        connection.execute(f"PRAGMA {pragma}")


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def is_full(error: BaseException | None) -> bool:
    code = getattr(error, "sqlite_errorcode", None) or getattr(error, "sqlstate", None)
    return code in (sqlite3.SQLITE_FULL, POSTGRES_DISK_FULL)


@contextmanager
def transaction(engine: Engine) -> Iterator[Transaction]:
    try:
        with engine.begin() as connection:
            yield connection
    except exc.TimeoutError as error:
        raise Unavailable("Every connection to the database is busy. Try again.") from error
    except exc.DBAPIError as error:
        if is_full(error.orig):
            raise DiskFull("The database's disk is full. Free some space, then try again.") from error
        if isinstance(error, exc.OperationalError) or error.connection_invalidated:
            raise Unavailable("The database did not answer. Try again.") from error
        raise


class Database:
    def __init__(self, url: str, stall_s: float) -> None:
        """PostgreSQL ends a transaction that is left waiting for `stall_s`, so a frozen process holds no lock long."""
        self.sqlite = url.startswith("sqlite")
        shared: dict[str, Any] = {
            "hide_parameters": True,
            "json_serializer": lambda value: to_json(value, inf_nan_mode="null").decode(),
        }
        if self.sqlite:
            self.engine = self.reader = create_engine(url, pool_size=10, max_overflow=50, **shared)
            event.listen(self.engine, "connect", set_up_sqlite)
        else:
            options = POSTGRES_CONNECTION | {"options": f"-c idle_in_transaction_session_timeout={stall_s * 1000:.0f}"}
            self.engine = create_engine(url, max_overflow=15, pool_pre_ping=True, connect_args=options, **shared)
            self.reader = self.engine.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Every query of the block sees the same moment."""
        with transaction(self.reader) as connection:
            if self.sqlite:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Durable once the block has ended."""
        with transaction(self.engine) as connection:
            if self.sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        with self.write() as tx:
            take_turns(tx, "migrating")
            config, found = migration_config(tx), MigrationContext.configure(tx).get_current_revision()
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
            if found and found not in known:
                raise Unusable(
                    f"The database is from a newer release of fitserve: its schema is {found}, and this release "
                    f"knows up to {known[0]}. Upgrade fitserve, or restore a backup made by this release."
                )
            if found != known[0]:
                command.upgrade(config, "head")


def take_turns(tx: Transaction, subject: str) -> None:
    """Wait for other writing transactions on this subject to end. SQLite's always take turns."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(zlib.crc32(f"fitserve {subject}".encode()))))


def now(tx: Transaction) -> ColumnElement[float] | float:
    """The database's clock, on which all hosts agree."""
    if tx.dialect.name == "postgresql":
        return func.date_part("epoch", func.clock_timestamp(), type_=Double)
    return time.time()


def page(tx: Transaction, query: Select, paging: Paging) -> tuple[list[Record], str | None]:
    """Some of the query's rows, newest first, and the cursor of the rest."""
    seq = query.selected_columns.seq
    if paging.cursor:
        query = query.where(seq < int(paging.cursor))
    rows = list(tx.execute(query.order_by(seq.desc()).limit(paging.limit + 1)))
    return rows[: paging.limit], str(rows[-2].seq) if len(rows) > paging.limit else None
