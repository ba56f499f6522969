"""Checking, backing up and restoring a store. A backup is itself a data folder, with SQLite and plain files."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fitserve.datasets import TABLE
from fitserve.errors import Corrupted, NeedsRetrain, NotFound, Unusable
from fitserve.models import Models
from fitserve.serving.artifact import load_artifact
from fitserve.serving.package import MANIFEST
from fitserve.settings import Settings
from fitserve.store import Record, Store, copying, open_blobs
from fitserve.store.blobs import sync
from fitserve.store.versions import ref_of


@dataclass(frozen=True)
class Version:
    """A stored dataset or model."""

    store: Store
    kind: str
    record: Record

    def __str__(self) -> str:
        return f"{self.kind} {ref_of(self.record)}"

    def files(self) -> list[Path]:
        """Each has been checked against its checksum."""
        if self.kind == "dataset":
            return [self.store.table_file(self.record, TABLE)]
        package = Models(self.store).package(self.record)
        return [package.verified(MANIFEST, package.sha256), *map(package.path, package.files)]

    def verify(self) -> None:
        self.files()
        if self.kind == "model":
            package = Models(self.store).package(self.record)
            package.evaluation()
            load_artifact(package)


def plain(folder: Path) -> Settings:
    return Settings(data_dir=folder, database_url=None, storage_url=None)


def require_database(settings: Settings) -> None:
    if not settings.database_url and not settings.sqlite_file.exists():
        raise Unusable(f"{settings.data_dir} holds no fitserve database. Name the right folder.")


def versions_in(listed: Store, stored: Store, settings: Settings) -> Iterator[Version]:
    """Each one is read from the storage itself, through a cache that lasts only until the next."""
    for kind, records in zip(("dataset", "model"), copying.stored_versions(listed), strict=True):
        for record in records:
            with stored.presence.scratch() as cache:
                stored.blobs = open_blobs(settings, cache, stored.presence.folder)
                yield Version(stored, kind, record)


def check(settings: Settings) -> Iterator[tuple[str, str | None]]:
    """Each dataset and model, with what is wrong with it, if anything."""
    require_database(settings)
    with closing(Store(settings)) as store:
        for version in versions_in(store, store, settings):
            try:
                version.verify()
            except (Corrupted, NeedsRetrain) as error:
                yield str(version), f"{error.code}: {error.detail}"
            except NotFound:
                continue
            else:
                yield str(version), None


def copy_files(version: Version, target: Store) -> None:
    with target.presence.scratch() as folder:
        for file in version.files():
            shutil.copyfile(file, folder / file.name)
        target.blobs.delete(version.record.blob)
        target.blobs.put(version.record.blob, folder)


def copy_key(source: Settings, target: Settings) -> None:
    if source.key_file.exists() and not target.key_file.exists():
        sync(Path(shutil.copy(source.key_file, target.key_file)))


def backup(settings: Settings, folder: Path) -> int:
    """Copy a store, which may be in use, as it is at one moment. The folder appears only once it is whole."""
    require_database(settings)
    if folder.exists():
        raise Unusable(f"{folder} exists already. Name a new folder for the backup.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        closing(Store(settings)) as source,
        copying.holding_blobs(source),
        TemporaryDirectory(".partial", f"{folder.name}.", folder.parent) as place,
    ):
        draft = plain(Path(place) / "data")
        with closing(Store(draft)) as target:
            with target.write() as tx:
                copying.copy_rows(source, tx)
            copied = 0
            for version in versions_in(target, source, settings):
                copied += 1
                copying.hold_blobs(source)
                copy_files(version, target)
        copy_key(settings, draft)
        shutil.rmtree(draft.data_dir / "run")
        sync(draft.data_dir)
        draft.data_dir.rename(folder)
        sync(folder.parent)
    return copied


def restore(settings: Settings, folder: Path) -> int:
    """Fill an empty store from a backup, which is only read. The rows come last, all at once."""
    kept = plain(folder)
    require_database(kept)
    with closing(Store(settings)) as target, target.presence.scratch() as scratch:
        with target.read() as tx:
            if not copying.is_empty(tx):
                raise Unusable("The store is not empty. Restore into a new data folder or database.")
        # Opening a database may migrate it, so a copy is opened.
        copy = plain(scratch).model_copy(update={"storage_url": kept.storage})
        for file in folder.glob(f"{kept.sqlite_file.name}*"):
            shutil.copyfile(file, scratch / file.name)
        with closing(Store(copy)) as source:
            copied = 0
            for version in versions_in(source, source, copy):
                copied += 1
                copy_files(version, target)
            with target.write(changes=True) as tx:
                copying.copy_rows(source, tx)
    copy_key(kept, settings)
    return copied
