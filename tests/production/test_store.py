"""What the database and the storage guarantee, on SQLite and PostgreSQL, in a folder and in S3."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fitserve.api.job_metrics import JobMetrics
from fitserve.errors import Corrupted, NotFound, QueueFull, Unusable
from fitserve.schemas.datasets import UploadOptions
from fitserve.schemas.keys import Caller
from fitserve.services import Services
from fitserve.settings import Settings
from fitserve.store import Store, copying, jobs, retries, schema, versions


def add_job(tx):
    return jobs.add(tx, kind="train", name="a", payload={}, timeout_s=1)


@pytest.fixture
def draft(tmp_path):
    (tmp_path / "draft").mkdir()
    (tmp_path / "draft/file").write_text("content")
    return tmp_path / "draft"


@pytest.fixture
def services(settings):
    with closing(Services(settings.model_copy(update={"max_queued_jobs": 5}))) as opened:
        yield opened


def test_the_migrations_add_up_to_the_schema(store):
    with store.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), schema.metadata) == []


def test_a_database_from_a_newer_release_is_refused(store, settings):
    with store.write() as tx:
        tx.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unusable, match="newer release"):
        Store(settings)


def test_racing_workers_never_share_a_job(store):
    with store.write() as tx:
        made = [add_job(tx).id for _ in range(20)]

    def claim(worker):
        with store.write() as tx:
            return jobs.claim(tx, str(worker), 30)

    with ThreadPoolExecutor(8) as pool:
        assert sorted(job.id for job in pool.map(claim, range(40)) if job) == sorted(made)


def test_racing_requests_never_overfill_the_queue(services):
    def submit(_):
        with suppress(QueueFull):
            return services.jobs.enqueue(Caller(), "train", "a", {})

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(submit, range(24)))) == 5


def test_in_any_order_of_events_each_job_ends_once(store):
    chance, attempts, ends = random.Random(0), [], []
    with store.write() as tx:
        made = [add_job(tx).id for _ in range(15)]
        while len(ends) < len(made):
            event = chance.choice(["claim", "claim", "expire", "put back", "renew", "end"])
            if event == "claim" or not attempts:
                attempts += filter(None, [jobs.claim(tx, "worker", chance.choice([-1, 60]))])
            elif event == "expire":
                jobs.put_back_expired(tx)
            elif event == "put back":
                jobs.put_back(tx, chance.choice(attempts))
            elif event == "renew":
                jobs.renew(tx, [chance.choice(attempts)], 60)
            elif jobs.end(tx, attempt := chance.choice(attempts), "succeeded"):
                assert attempt.attempts == max(other.attempts for other in attempts if other.id == attempt.id)
                ends.append(attempt.id)
    assert sorted(ends) == sorted(made) and len(attempts) > len(made)


def test_a_job_that_needs_room_waits_only_for_older_jobs(store):
    with store.write() as tx:
        older, large, small = (add_job(tx) and jobs.claim(tx, "worker", 30) for _ in range(3))
        jobs.put_back(tx, large, memory_bytes=1000)
        assert not jobs.has_work(tx, [older, small], 999)
        assert jobs.has_work(tx, [older, small], 1000) and jobs.has_work(tx, [small], 0)


def test_a_blob_goes_when_its_transaction_fails(store, draft):
    with pytest.raises(KeyError), store.write_with(draft, "models") as (_, blob):
        raise KeyError
    assert not store.blobs.fetch(blob, "file").exists()


def test_a_blob_outlasts_a_backup_that_may_need_it(store, draft):
    with copying.holding_blobs(store):
        with store.write_with(draft, "models") as (tx, blob):
            store.release(tx, blob)
        store.sweep()
        assert store.blobs.fetch(blob, "file").exists()
    store.sweep()
    assert not store.blobs.fetch(blob, "file").exists()


def test_an_idempotency_key_is_free_again_after_its_day(services):
    caller = retries.Retrying(idempotency_key="key", request="first")
    first = services.jobs.enqueue(caller, "train", "a", {})
    assert services.jobs.enqueue(caller, "train", "a", {}).id == first.id
    with services.store.write() as tx:
        tx.execute(schema.retries.update().values(until=schema.retries.c.until - retries.KEPT_S))
    assert services.jobs.enqueue(replace(caller, request="second"), "train", "a", {}).id != first.id


def test_a_changed_table_is_noticed_and_told_from_a_deleted_one(services):
    services.datasets.add(Caller(), b"a,b\n1,2\n", UploadOptions(name="table"))
    services.datasets.open(Caller(), "table").path.write_bytes(b"other")
    with pytest.raises(Corrupted):
        services.datasets.open(Caller(), "table")
    with services.store.read() as tx:
        record = versions.datasets.find(tx, "table")
    services.datasets.delete(Caller(), "table", force=False)
    with pytest.raises(NotFound):
        services.store.table_file(record, "table.parquet")


def test_metrics_count_the_queue(store):
    with store.write() as tx:
        for _ in range(3):
            add_job(tx)
        jobs.put_back(tx, jobs.claim(tx, "worker", 30))
        jobs.end(tx, jobs.claim(tx, "worker", 30), "failed", error={"code": "timeout", "detail": ""})
    found = {(s.name, *s.labels.values()): s.value for metric in JobMetrics(store).collect() for s in metric.samples}
    assert [found["fitserve_jobs", state] for state in ("queued", "running", "failed")] == [2, 0, 1]
    assert found["fitserve_job_failures_total", "timeout"] == found["fitserve_job_restarts_total",] == 1
    assert found["fitserve_job_seconds_count", "train", "failed"] == 1


def test_s3_files_come_through_a_bounded_cache(s3, tmp_path, draft):
    url = s3.storage()
    settings = Settings(data_dir=tmp_path, database_url=None, storage_url=url, storage_cache_bytes=15, max_job_s=1e-9)
    with closing(Store(settings)) as store:
        for blob in "models/a", "models/ab", "models/c":
            store.blobs.put(blob, draft)
            assert store.blobs.fetch(blob, "file").read_text() == "content"
        assert {path.parent.name for path in tmp_path.glob("cache/*/*/file")} == {"ab", "c"}
        store.blobs.delete("models/a")
        assert s3.blobs(url) == {"models/ab", "models/c"}
        assert not store.blobs.fetch("models/a", "file").exists()
