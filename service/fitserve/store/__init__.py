"""The database and the blobs, changed together so that a crash leaves neither half done."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from sqlalchemy import exists, select

from fitserve.errors import Corrupted, DiskFull, NotFound, Unavailable
from fitserve.serving.package import checksum
from fitserve.settings import Settings
from fitserve.store import jobs, retries, versions
from fitserve.store.blobs import Blobs, FolderBlobs
from fitserve.store.database import Database, Record, Transaction, now
from fitserve.store.presence import Presence
from fitserve.store.schema import holds, loose_blobs, revision

__all__ = ["OUTAGES", "Record", "Store", "Transaction"]

LONGEST_WRITE_S = 3600
SHORTEST_STALL_S = 10
OUTAGES = Unavailable, DiskFull
log = logging.getLogger(__name__)


def open_blobs(settings: Settings, cache: Path, drafts: Path) -> Blobs:
    if not settings.storage.startswith("s3://"):
        return FolderBlobs(Path(settings.storage).resolve())
    from fitserve.store.s3 import S3Blobs

    return S3Blobs(settings.storage, cache, settings.storage_cache_bytes, settings.max_job_s, drafts)


@lru_cache(1024)
def known_checksum(path: Path, size: int, modified_ns: int) -> str:
    return checksum(path)


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.presence = Presence(settings.data_dir.resolve() / "run")
        self.blobs = open_blobs(settings, settings.data_dir.resolve() / "cache", self.presence.folder)
        self.database = Database(settings.database, max(settings.lease_s, SHORTEST_STALL_S))
        self.read = self.database.read
        self.listeners: list[Callable[[], None]] = []
        """Called after each change that this process makes to a reference or a key."""
        self.news = threading.Event()
        """Wakes this process's worker."""
        try:
            with self.presence.alone():
                self.database.migrate()
        except BaseException:
            self.close()
            raise
        with suppress(*OUTAGES):
            self.bury()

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
            deadline = now(tx) + LONGEST_WRITE_S
            tx.execute(loose_blobs.insert().values(blob=blob, owner=self.presence.id, sweep_after=deadline))
        try:
            self.blobs.put(blob, folder)
            with self.write(changes) as tx:
                if not tx.execute(loose_blobs.delete().where(mine, loose_blobs.c.owner.is_not(None))).rowcount:
                    raise Unavailable("Storing took too long and was undone. Try again.")
                yield tx, blob
        except BaseException:
            # A commit whose answer was lost may have happened. Then the row is gone, and the blob stays.
            with suppress(*OUTAGES):
                with self.write() as tx:
                    tx.execute(loose_blobs.update().where(mine).values(sweep_after=0))
                self.sweep()
            raise

    def table_file(self, record: Record, name: str) -> Path:
        """A dataset's file, checked against its stored checksum whenever it has changed on this disk."""
        path = self.blobs.fetch(record.blob, name)
        with suppress(FileNotFoundError):
            status = path.stat()
            if known_checksum(path, status.st_size, status.st_mtime_ns) == record.blob_sha256:
                return path
        if self.lacks(versions.datasets, record):
            raise NotFound(f"Dataset {versions.ref_of(record)} has just been deleted.")
        raise Corrupted(f"Dataset {versions.ref_of(record)} is missing or has changed. Restore it from a backup.")

    def lacks(self, kind: versions.Versions, record: Record) -> bool:
        with self.read() as tx:
            return kind.find(tx, record.name, record.version) is None

    def release(self, tx: Transaction, blob: str) -> None:
        """Leave a blob to the next `sweep`."""
        tx.execute(loose_blobs.insert().values(blob=blob, sweep_after=0))

    def sweep(self) -> None:
        """Delete the blobs that nothing refers to. What cannot be deleted now is left to a later sweep."""
        try:
            with self.write() as tx:
                due = loose_blobs.c.sweep_after < now(tx), ~exists().where(holds.c.until > now(tx))
                taken = loose_blobs.update().where(*due).values(owner=None).returning(loose_blobs.c.blob)
                blobs = tx.scalars(taken).all()
            for blob in blobs:
                self.blobs.delete(blob)
                with self.write() as tx:
                    tx.execute(loose_blobs.delete().where(loose_blobs.c.blob == blob))
        except (*OUTAGES, OSError):
            log.warning("Unused files could not be deleted yet", exc_info=True)

    def bury(self) -> None:
        """Take back the jobs and half-written blobs of the dead processes of this data folder."""
        for departed in self.presence.departed():
            with self.write() as tx:
                jobs.put_back_from(tx, departed)
                tx.execute(loose_blobs.update().where(loose_blobs.c.owner == departed).values(sweep_after=0))
                tx.execute(holds.delete().where(holds.c.owner == departed))

    def tidy(self) -> None:
        self.bury()
        with self.write() as tx:
            retries.forget_expired(tx)
        self.sweep()

    def close(self) -> None:
        self.database.engine.dispose()
        self.presence.close()
