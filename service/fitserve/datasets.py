"""Storing, finding and deleting tables."""

import hashlib
from contextlib import nullcontext
from functools import partial
from threading import Semaphore

from fitserve.errors import Conflict, InvalidInput, NotFound, suggest
from fitserve.schemas.common import Page, Paging, Ref
from fitserve.schemas.datasets import Dataset, DatasetSummary, Rows, UploadOptions
from fitserve.schemas.keys import Caller
from fitserve.serving.package import checksum
from fitserve.settings import Settings
from fitserve.store import Record, Store, Transaction, versions
from fitserve.store.retries import Keep, once
from fitserve.store.versions import ref_of
from fitserve.tables.profile import as_rows
from fitserve.tables.reader import Body, read_table
from fitserve.tables.stored import StoredTable

TABLE = "table.parquet"


def as_dataset(record: Record) -> Dataset:
    return Dataset(dataset=ref_of(record), **record._asdict(), **record.profile)


class Datasets:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self.large_files = Semaphore(2)
        """Reading one takes a few times its size in memory, so the others wait on disk."""

    def add(self, caller: Caller, body: Body, options: UploadOptions) -> Dataset:
        caller.require_name(options.name)
        sha256 = hashlib.sha256(body).hexdigest() if isinstance(body, bytes) else checksum(body)
        with nullcontext() if isinstance(body, bytes) else self.large_files:
            return once(self.store, caller, Dataset, partial(self.store_table, body, options, sha256), sha256)

    def store_table(self, body: Body, options: UploadOptions, sha256: str, keep: Keep) -> Dataset:
        table = read_table(body, options, self.settings, options.column_types())
        with self.store.presence.scratch() as scratch:
            (folder := scratch / "table").mkdir()
            table.write(folder / TABLE)
            values = {
                "rows": len(table.packed),
                "sha256": sha256,
                "blob_sha256": checksum(folder / TABLE),
                "profile": table.profile.model_dump(mode="json"),
            }
            with self.store.write_with(folder, "datasets") as (tx, blob):
                dataset = as_dataset(versions.datasets.add(tx, options.name, blob=blob, **values))
                keep(tx, dataset)
        return dataset

    def find(self, tx: Transaction, caller: Caller, reference: str, lock: bool = False) -> Record:
        ref = Ref.parse(reference)
        if ref.alias:
            raise InvalidInput(f"Datasets have no aliases. Use {ref.name} or {ref.name}:1.")
        if caller.sees(ref.name) and (record := versions.datasets.find(tx, ref.name, ref.version, lock)):
            return record
        hint = suggest(ref.name, versions.datasets.names(tx, caller.prefix))
        raise NotFound(f"There is no dataset {reference!r}. {hint}")

    def open(self, caller: Caller, reference: str) -> StoredTable:
        with self.store.read() as tx:
            record = self.find(tx, caller, reference)
        return StoredTable(as_dataset(record), self.store.table_file(record, TABLE))

    def get(self, caller: Caller, reference: str) -> Dataset:
        with self.store.read() as tx:
            return as_dataset(self.find(tx, caller, reference))

    def rows(self, caller: Caller, reference: str, offset: int, limit: int) -> Rows:
        return as_rows(self.open(caller, reference).scan().slice(offset, limit).collect())

    def list(self, caller: Caller, paging: Paging) -> Page[DatasetSummary]:
        with self.store.read() as tx:
            records, cursor = versions.datasets.list_all(tx, caller.prefix, paging)
        return Page(items=[DatasetSummary(dataset=ref_of(r), **r._asdict()) for r in records], next=cursor)

    def delete(self, caller: Caller, reference: str, force: bool) -> None:
        with self.store.write() as tx:
            record = self.find(tx, caller, reference, lock=True)
            if ":" not in reference and len(versions.datasets.of(tx, record.name)) > 1:
                raise Conflict(f"{record.name!r} has several versions. Name one, such as {ref_of(record)}.")
            if not force and (users := versions.users_of(tx, ref_of(record))):
                shown = ", ".join(user for name, user in users[:5] if caller.sees(name)) or "another key's model"
                raise Conflict(f"{ref_of(record)} is used by {shown}. Add ?force=true to delete it anyway.")
            versions.datasets.remove(tx, record)
            self.store.release(tx, record.blob)
        self.store.sweep()
