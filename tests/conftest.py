import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pytest
from hypothesis import HealthCheck, settings

from parts import backends
from support import Server, flats, program

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with backends(folder) as settings, Server(folder, "--demo", **settings) as started:
        yield started


@pytest.fixture(scope="session")
def flats_dataset(server):
    return server.upload(flats())


@pytest.fixture
def page():
    """A page in a real browser. The test fails if a script raises or anything is asked of another host."""
    from playwright.sync_api import sync_playwright

    chromium, faults = program("chromium"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        opened = browser.new_page(viewport={"width": 1200, "height": 900})
        opened.set_default_timeout(90_000)
        opened.on("pageerror", faults.append)
        local = "http://127.0.0.1:", "data:", "blob:", "file:"
        opened.context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield opened
        browser.close()
    assert not faults
