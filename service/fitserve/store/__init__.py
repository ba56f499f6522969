"""The database and the blobs, changed together so that a crash leaves neither half done."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import select

from fitserve.errors import Unavailable
from fitserve.settings import Settings
from fitserve.store.blobs import FolderBlobs
from fitserve.store.database import Database, Record, Transaction
from fitserve.store.presence import Presence
from fitserve.store.schema import loose_blobs, revision

__all__ = ["Record", "Store", "Transaction"]

LONGEST_WRITE_S = 3600


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.presence = Presence(settings.data_dir.resolve() / "run")
        self.blobs = FolderBlobs(Path(settings.storage).resolve())
        self.database = Database(settings.database)
        self.read = self.database.read
        self.listeners: list[Callable[[], None]] = []
        """Called after each change that this process makes to a reference or a key."""
        with self.presence.alone():
            self.database.migrate()

    @contextmanager
    def write(self, changes: bool = False) -> Iterator[Transaction]:
        """`changes` says that a model reference or a key may mean something else afterwards.

        Such transactions run one at a time, since each first counts up the revision.
        """
        with self.database.write() as tx:
            if changes:
                tx.execute(revision.update().values(number=revision.c.number + 1))
            yield tx
        for listener in self.listeners if changes else []:
            listener()

    def revision(self) -> int:
        with self.read() as tx:
            return tx.execute(select(revision.c.number)).scalar_one()

    @contextmanager
    def write_with(self, folder: Path, kind: str, changes: bool = False) -> Iterator[tuple[Transaction, str]]:
        """Store a folder as a blob, which stays only if the transaction commits."""
        blob = f"{kind}/{uuid.uuid4().hex}"
        mine = loose_blobs.c.blob == blob
        with self.write() as tx:
            deadline = time.time() + LONGEST_WRITE_S
            tx.execute(loose_blobs.insert().values(blob=blob, owner=self.presence.id, sweep_after=deadline))
        try:
            self.blobs.put(blob, folder)
            with self.write(changes) as tx:
                if not tx.execute(loose_blobs.delete().where(mine, loose_blobs.c.owner.is_not(None))).rowcount:
                    raise Unavailable("Storing took too long and was undone. Try again.")
                yield tx, blob
        except BaseException:
            with suppress(Unavailable, OSError):
                with self.write() as tx:
                    tx.execute(loose_blobs.update().where(mine).values(sweep_after=0))
                self.sweep()
            raise

    def release(self, tx: Transaction, blob: str) -> None:
        """Leave a blob to the next `sweep`."""
        tx.execute(loose_blobs.insert().values(blob=blob, sweep_after=0))

    def abandon(self, tx: Transaction, owner: str) -> None:
        """Leave what a dead process was writing to the next `sweep`."""
        tx.execute(loose_blobs.update().where(loose_blobs.c.owner == owner).values(sweep_after=0))

    def sweep(self) -> None:
        due = loose_blobs.c.sweep_after < time.time()
        with self.write() as tx:
            blobs = tx.scalars(loose_blobs.update().where(due).values(owner=None).returning(loose_blobs.c.blob)).all()
        for blob in blobs:
            self.blobs.delete(blob)
            with self.write() as tx:
                tx.execute(loose_blobs.delete().where(loose_blobs.c.blob == blob))

    def close(self) -> None:
        self.database.engine.dispose()
        self.presence.close()
