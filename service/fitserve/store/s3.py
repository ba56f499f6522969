"""Blobs in an S3 bucket, read through a local cache. The usual AWS_* variables say how to reach it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from obstore.exceptions import BaseError
from obstore.store import S3Store

from fitserve.errors import Unavailable, noticing_full_disk
from fitserve.store.blobs import FolderBlobs

PART_BYTES = 8 * 2**20
"""Files move in parts, since each request has a time limit."""


@cache
def connect(url: str, process: int) -> S3Store:
    """A fork cannot use its parent's connections."""
    return S3Store.from_url(url, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=20)})


@dataclass(frozen=True)
class S3Blobs:
    url: str
    cache: Path
    cache_bytes: int
    in_use_s: float
    """A cached file may still be read for this long after it was fetched."""
    drafts: Path
    """For downloads under way. It goes when its process dies."""

    @contextmanager
    def bucket(self) -> Iterator[S3Store]:
        try:
            yield connect(self.url, os.getpid())
        except BaseError as error:
            raise Unavailable("The S3 storage did not answer, or refused. Try again.") from OSError(str(error))

    def put(self, blob: str, folder: Path) -> None:
        with self.bucket() as bucket:
            for file in folder.iterdir():
                try:
                    bucket.put(f"{blob}/{file.name}", file, chunk_size=PART_BYTES, max_concurrency=4)
                except FileNotFoundError as error:
                    raise Unavailable("The S3 bucket does not exist.") from error

    def fetch(self, blob: str, name: str) -> Path:
        path = self.cache / blob / name
        try:
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        except FileNotFoundError:
            with suppress(FileNotFoundError):
                self.download(f"{blob}/{name}", path)
        return path

    def download(self, key: str, path: Path) -> None:
        with self.bucket() as bucket, noticing_full_disk(), NamedTemporaryFile(dir=self.drafts) as draft:
            size = bucket.head(key)["size"]
            self.trim(self.cache_bytes - size)
            for start in range(0, size, PART_BYTES):
                draft.write(bucket.get_range(key, start=start, end=min(size, start + PART_BYTES)))
            draft.flush()
            os.fsync(draft.fileno())
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.link(draft.name, path)

    def trim(self, most_bytes: int) -> None:
        """Drop the files that were fetched longest ago, until the rest fit."""
        files = []
        for path in self.cache.glob("*/*/*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_atime, status.st_size, path))
        excess = sum(size for _, size, _ in files) - most_bytes
        for used, size, path in sorted(files):
            if excess <= 0 or used > time.time() - self.in_use_s:
                return
            excess -= size
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()

    def delete(self, blob: str) -> None:
        with self.bucket() as bucket:
            if keys := [found["path"] for found in bucket.list(blob).collect()]:
                bucket.delete(keys)
        FolderBlobs(self.cache).delete(blob)
