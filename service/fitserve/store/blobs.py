"""Where tables and models are kept. A blob is a folder of files that is written once."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fitserve.errors import DiskFull, Unavailable, noticing_full_disk

RESERVE_BYTES = 16 * 2**20
"""No blob may take the last of a disk, since deleting one needs a write to the database."""


class Blobs(Protocol):
    """It can be pickled, so a job's process can fetch too."""

    def put(self, blob: str, folder: Path) -> None:
        """Store a local folder's files, which stay where they are. They are durable on return."""

    def fetch(self, blob: str, name: str) -> Path:
        """A local path to read one of a blob's files from. Nothing is there if the file is not stored."""

    def delete(self, blob: str) -> None: ...


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@dataclass(frozen=True)
class FolderBlobs:
    root: Path

    def put(self, blob: str, folder: Path) -> None:
        place, files = self.root / blob, list(folder.iterdir())
        try:
            with noticing_full_disk():
                place.mkdir(parents=True)
                for file in files:
                    link_or_copy(file, place / file.name)
                for path in (*place.iterdir(), place, place.parent, self.root):
                    sync(path)
        except OSError as error:
            raise Unavailable("The storage folder could not be written. Try again.") from error
        if shutil.disk_usage(place).free < RESERVE_BYTES:
            raise DiskFull()

    def fetch(self, blob: str, name: str) -> Path:
        return self.root / blob / name

    def delete(self, blob: str) -> None:
        # Another process may be deleting it too.
        while (self.root / blob).exists():
            with suppress(FileNotFoundError):
                shutil.rmtree(self.root / blob)
