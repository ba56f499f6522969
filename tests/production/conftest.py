from contextlib import closing

import pytest

from fitserve.settings import Settings
from fitserve.store import Store
from parts import S3, Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as started:
        yield started


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("storage")) as started, pytest.MonkeyPatch.context() as patch:
        for name, value in started.variables.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres").database() if request.param == "postgres" else None
    return Settings(data_dir=tmp_path / "data", database_url=url, storage_url=None)


@pytest.fixture
def store(settings):
    with closing(Store(settings)) as opened:
        yield opened
