"""Where tables and models are kept. A blob is a folder of files that is written once."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class FolderBlobs:
    root: Path

    def put(self, blob: str, folder: Path) -> None:
        """Move a local folder in. It is durable on return."""
        place = self.root / blob
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, place)
        for path in (*place.iterdir(), place, place.parent, self.root):
            sync(path)

    def fetch(self, blob: str, name: str) -> Path:
        """A local path to read one of a blob's files from."""
        return self.root / blob / name

    def delete(self, blob: str) -> None:
        if (self.root / blob).exists():
            shutil.rmtree(self.root / blob)
