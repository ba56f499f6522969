"""What a process remembers, and when it forgets."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event

import direct
from fitserve.api.app import create_app
from fitserve.schemas.keys import Caller, KeyRequest
from fitserve.services import Services
from fitserve.serving.cache import ModelCache
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from support import KEY, body, flats, problem, unique

ROWS = [{"area": 50.0}]
SPEC = {"features": ["area"], "estimator": "ridge", "cv": None}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    package = direct.package(direct.train(direct.stored(flats(60), folder), target="rent", **SPEC), folder)
    return [replace(package, ref=f"model:{version}") for version in range(4)]


def test_the_least_recently_used_model_makes_room(packages):
    cache = ModelCache(2 * Predictor(packages[0]).size())
    first = cache.load(packages[0])
    cache.load(packages[1])
    assert cache.get("model:0") is first
    cache.load(packages[2])
    assert set(cache.loaded) == {"model:0", "model:2"}
    assert cache.get("model:2").artifact
    cache.trim()
    assert set(cache.loaded) == {"model:2"}


def test_a_model_over_the_budget_is_served_alone(packages):
    cache = ModelCache(1)
    assert [cache.load(package).ref for package in packages][-1:] == list(cache.loaded)


def test_simultaneous_requests_share_one_load(packages):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(ModelCache(2**30).load, packages[:1] * 16))) == 1


@pytest.fixture
def other(server):
    """A second process's view of the session's service. It does not poll, so it learns only what it is made to."""
    services = Services(Settings(data_dir=server.data_dir, api_key=KEY))
    yield services, TestClient(create_app(services), headers={"Authorization": f"Bearer {KEY}"})
    services.close()


def served(client, name, **headers):
    return body(client.post("/predict", params={"model": name}, json={"rows": ROWS}, headers=headers))["model"]


def test_no_query_is_made_until_a_job_is_seen_to_succeed(server, flats_dataset, other):
    (services, client), name, queries = other, unique(), []
    server.train(flats_dataset, "rent", name=name, **SPEC)
    key = {"Authorization": f"Bearer {services.keys.create(Caller(), KeyRequest(role='predict')).key}"}
    assert served(client, name, **key) == f"{name}:1"
    job = server.succeeded(server.submit(flats_dataset, "rent", name=name, **SPEC))
    event.listen(services.store.database.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))
    assert (served(client, name, **key), queries) == (f"{name}:1", [])
    assert body(client.get(f"/jobs/{job['id']}"))["state"] == "succeeded"
    assert served(client, name, **key) == f"{name}:2"


def test_a_deleted_model_is_refused_at_once_and_then_unloaded(server, flats_dataset, other):
    (services, client), model = other, server.train(flats_dataset, "rent", **SPEC)
    assert served(client, model) == served(client, model)
    assert client.delete(f"/models/{model}").is_success
    problem(client.post("/predict", params={"model": model}, json={"rows": ROWS}), 404)
    services.predictions.tidy()
    assert not services.predictions.cache.loaded


def test_a_promotion_during_a_look_up_is_not_lost(server, flats_dataset, other, monkeypatch):
    (services, _), name = other, unique()
    for _ in range(2):
        server.train(flats_dataset, "rent", name=name, **SPEC)
    look_up = services.models.open

    def overtaken(caller, reference):
        package = look_up(caller, reference)
        services.models.set_alias(caller, name, "production", 1)
        return package

    with monkeypatch.context() as patch:
        patch.setattr(services.models, "open", overtaken)
        assert services.predictions.predictor(Caller(), name).ref == f"{name}:2"
    assert services.predictions.predictor(Caller(), name).ref == f"{name}:1"
