"""Model versions and their aliases."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from fitserve.errors import Conflict, InvalidInput, NotFound, listing, suggest
from fitserve.schemas.common import PRODUCTION, Page, Paging, Ref
from fitserve.schemas.keys import Caller
from fitserve.schemas.models import Headline, Model, ModelSummary, RowPrediction
from fitserve.schemas.retention import Retention
from fitserve.schemas.spec import TrainSpec
from fitserve.serving.package import PREDICTIONS, Package, Written
from fitserve.store import Record, Store, Transaction, aliases, retention, versions
from fitserve.store.versions import ref_of


def summaries(tx: Transaction, records: list[Record]) -> list[ModelSummary]:
    pointers = aliases.of(tx, {record.name for record in records})
    return [
        ModelSummary(
            **record._asdict() | record.headline,
            model=ref_of(record),
            aliases=[alias for alias, version in pointers[record.name].items() if version == record.version],
        )
        for record in records
    ]


def require_same_job(name: str, newest: Headline, new: Headline | TrainSpec) -> None:
    """Callers of a name rely on what its predictions mean."""
    for field in "target", "task", "positive_label":
        before, after = getattr(newest, field), getattr(new, field)
        if before != after and not (field == "positive_label" and None in (before, after)):
            raise Conflict(f"Model {name!r} has the {field} {before!r}, not {after!r}. Use another `name`.")


class Models:
    def __init__(self, store: Store) -> None:
        self.store = store

    def find(self, tx: Transaction, caller: Caller, reference: str) -> Record:
        ref = Ref.parse(reference)
        if not caller.sees(ref.name) or not (newest := versions.models.find(tx, ref.name)):
            hint = suggest(ref.name, versions.models.names(tx, caller.prefix))
            raise NotFound(f"There is no model {ref.name!r}. {hint}")
        version = ref.version
        if version is None:
            pointers = aliases.of(tx, [ref.name])[ref.name]
            if ref.alias and ref.alias not in pointers:
                raise NotFound(f"Model {ref.name!r} has no alias {ref.alias!r}. {suggest(ref.alias, pointers)}")
            version = pointers.get(ref.alias or PRODUCTION, newest.version)
        if record := newest if version == newest.version else versions.models.find(tx, ref.name, version):
            return record
        raise NotFound(f"Model {ref.name!r} has no version {version}. Its newest is {newest.version}.")

    def newest(self, tx: Transaction, name: str) -> Headline | None:
        record = versions.models.find(tx, name)
        return Headline(**record.headline) if record else None

    def package(self, record: Record) -> Package:
        fetch, deleted = (
            partial(self.store.blobs.fetch, record.blob),
            partial(self.store.lacks, versions.models, record),
        )
        return Package(ref_of(record), record.blob_sha256, fetch, deleted)

    def open(self, caller: Caller, reference: str) -> Package:
        with self.store.read() as tx:
            return self.package(self.find(tx, caller, reference))

    def get(self, caller: Caller, reference: str) -> Model:
        with self.store.read() as tx:
            record = self.find(tx, caller, reference)
            (summary,) = summaries(tx, [record])
        return Model(**dict(summary), **dict(self.package(record).info))

    def predictions(self, caller: Caller, reference: str, paging: Paging) -> Page[RowPrediction]:
        package, start = self.open(caller, reference), int(paging.cursor or 0)
        if PREDICTIONS not in package.files:
            raise NotFound(f"Model {package.ref} has no held-out predictions.")
        lines = pl.scan_parquet(package.path(PREDICTIONS), glob=False).slice(min(start, 2**31), paging.limit + 1)
        rows = lines.collect().to_dicts()
        cursor = str(start + paging.limit) if len(rows) > paging.limit else None
        return Page(items=[RowPrediction(**row) for row in rows[: paging.limit]], next=cursor)

    def list(self, caller: Caller, paging: Paging) -> Page[ModelSummary]:
        with self.store.read() as tx:
            records, cursor = versions.models.list_newest(tx, caller.prefix, paging)
            return Page(items=summaries(tx, records), next=cursor)

    def list_versions(self, caller: Caller, name: str, paging: Paging) -> Page[ModelSummary]:
        with self.store.read() as tx:
            records, cursor = versions.models.list_versions(tx, self.find(tx, caller, name).name, paging)
            return Page(items=summaries(tx, records), next=cursor)

    def publish(self, tx: Transaction, job: Record, written: Written, blob: str, promote: bool) -> str:
        """Add a job's model as the next version of its name, in a transaction that `changes` references."""
        if newest := self.newest(tx, job.name):
            require_same_job(job.name, newest, written.headline)
        record = versions.models.add(
            tx,
            job.name,
            blob=blob,
            blob_sha256=written.sha256,
            headline=written.headline.model_dump(mode="json"),
            dataset=job.dataset,
            holdout_dataset=job.holdout_dataset,
        )
        if promote:
            aliases.point(tx, record.name, PRODUCTION, record.version)
        self.discard(tx, retention.surplus(tx, record.name))
        return ref_of(record)

    def discard(self, tx: Transaction, records: Iterable[Record]) -> None:
        for record in records:
            versions.models.remove(tx, record)
            self.store.release(tx, record.blob)

    def get_retention(self, caller: Caller, name: str) -> Retention:
        with self.store.read() as tx:
            return Retention(keep_last=retention.keep_last(tx, self.find(tx, caller, name).name))

    def set_retention(self, caller: Caller, name: str, wanted: Retention) -> Retention:
        with self.store.write(changes=True) as tx:
            retention.set_keep_last(tx, self.find(tx, caller, name).name, wanted.keep_last)
            self.discard(tx, retention.surplus(tx, name))
        self.store.sweep()
        return wanted

    def set_alias(self, caller: Caller, name: str, alias: str, version: int) -> ModelSummary:
        with self.store.write(changes=True) as tx:
            record = self.find(tx, caller, f"{name}:{version}")
            aliases.point(tx, name, alias, version)
            return summaries(tx, [record])[0]

    def delete_alias(self, caller: Caller, name: str, alias: str) -> None:
        with self.store.write(changes=True) as tx:
            self.find(tx, caller, f"{name}@{alias}")
            aliases.remove(tx, name, alias)

    def delete(self, caller: Caller, reference: str, every_version: bool) -> None:
        ref = Ref.parse(reference)
        with self.store.write(changes=True) as tx:
            records, pointers = [self.find(tx, caller, reference)], aliases.of(tx, [ref.name])[ref.name]
            if ref.alias or (ref.version is None and not every_version):
                raise InvalidInput(f"Name a version, such as {ref_of(records[0])}, or use {ref.name}?all=true.")
            if ref.version is None:
                records = versions.models.of(tx, ref.name)
                for alias in pointers:
                    aliases.remove(tx, ref.name, alias)
                retention.set_keep_last(tx, ref.name, None)
            elif held := [alias for alias, version in pointers.items() if version == ref.version]:
                raise Conflict(f"{reference} has the alias {listing(held)}. Move or delete the alias first.")
            self.discard(tx, records)
        self.store.sweep()
