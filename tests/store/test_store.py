"""What the database guarantees."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fitserve.settings import Settings
from fitserve.store import Store, jobs
from fitserve.store.schema import metadata


@pytest.fixture
def store(tmp_path):
    opened = Store(Settings(data_dir=tmp_path, database_url=None, storage_url=None))
    yield opened
    opened.close()


def test_the_migrations_add_up_to_the_schema(store):
    with store.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), metadata) == []


def test_racing_workers_never_share_a_job(store):
    with store.write() as tx:
        made = [jobs.add(tx, kind="train", name="a", payload={}, timeout_s=1).id for _ in range(20)]

    def claim(worker):
        with store.write() as tx:
            return jobs.claim(tx, str(worker), 30)

    with ThreadPoolExecutor(8) as pool:
        assert sorted(job.id for job in pool.map(claim, range(40)) if job) == sorted(made)


def test_an_attempt_that_lost_its_lease_cannot_end_the_job(store):
    with store.write() as tx:
        jobs.add(tx, kind="train", name="a", payload={}, timeout_s=1)
        stale = jobs.claim(tx, "first", -1)
        jobs.put_back_expired(tx)
        fresh = jobs.claim(tx, "second", 30)
        assert (jobs.end(tx, stale, "succeeded"), jobs.end(tx, fresh, "succeeded")) == (False, True)


def test_a_blob_goes_when_its_transaction_fails(store, tmp_path):
    (tmp_path / "draft").mkdir()
    (tmp_path / "draft/file").write_text("content")
    with pytest.raises(KeyError), store.write_with(tmp_path / "draft", "models"):
        raise KeyError
    assert not list((tmp_path / "storage").rglob("file"))
