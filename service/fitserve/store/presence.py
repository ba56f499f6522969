"""A scratch folder that a process holds locked while it lives, so that others on the machine can tell when it dies."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fitserve.errors import noticing_full_disk


def lock(folder: Path, wait: bool = False) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def is_abandoned(folder: Path) -> bool:
    try:
        os.close(lock(folder))
    except (BlockingIOError, FileNotFoundError):
        return False
    return True


class Presence:
    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.id = uuid.uuid4().hex
        self.folder = root / self.id
        with self.alone():
            self.folder.mkdir()
            self.descriptor = lock(self.folder)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """One process on this data folder at a time."""
        descriptor = lock(self.folder.parent, wait=True)
        try:
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with noticing_full_disk(), TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def departed(self) -> Iterator[str]:
        """The ids of dead processes. Each one's folder goes once the caller has dealt with it."""
        with self.alone():
            dead = [folder for folder in self.folder.parent.iterdir() if is_abandoned(folder)]
        for folder in dead:
            # Its files go first, since on a full disk the caller needs their space.
            for path in folder.glob("*/"):
                shutil.rmtree(path, ignore_errors=True)
            yield folder.name
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        os.close(self.descriptor)
