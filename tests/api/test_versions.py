"""Names, versions, aliases, lists and deletion."""

import os

import pytest

from support import body, flats, problem, unique

QUICK = {"features": ["area"], "estimator": "linear", "cv": None}
ROW = [{"area": 50}]


def test_a_bare_name_follows_production_and_numbers_are_not_reused(server, flats_dataset):
    name = unique()
    assert [server.train(flats_dataset, "rent", name=name, **QUICK) for _ in range(2)] == [f"{name}:1", f"{name}:2"]
    assert server.predict(name, ROW)["model"] == f"{name}:2"
    body(server.http.put(f"/models/{name}/aliases/production", json={"version": 1}))
    assert server.predict(name, ROW)["model"] == f"{name}:1"
    assert "production" in problem(server.http.delete(f"/models/{name}:1"), 409)
    assert "all=true" in problem(server.http.delete(f"/models/{name}"), 422)
    assert server.http.delete(f"/models/{name}", params={"all": True}).status_code == 204
    problem(server.ask(f"{name}:1", ROW), 404)
    assert server.train(flats_dataset, "rent", name=name, promote="always", **QUICK) == f"{name}:3"
    assert server.model(name)["aliases"] == ["production"]


def test_a_name_keeps_its_target_and_positive_label(server, flats_dataset):
    name, spec = unique(), {"features": ["area"], "estimator": "logistic", "cv": None}
    server.train(flats_dataset, "dear", name=name, positive_label="no", **spec)
    assert server.model(server.train(flats_dataset, "dear", name=name, **spec))["positive_label"] == "no"
    assert "'dear'" in problem(server.submit(flats_dataset, "band", name=name, **spec), 409)


def test_a_dataset_in_use_is_deleted_only_by_force(server):
    dataset = server.upload(flats(50))
    model = server.train(dataset, "rent", **QUICK)
    assert model in problem(server.http.delete(f"/datasets/{dataset}"), 409)
    assert server.http.delete(f"/datasets/{dataset}", params={"force": True}).status_code == 204
    problem(server.http.get(f"/datasets/{dataset}"), 404)
    assert server.predict(model, ROW)["predictions"]


def test_lists_are_paged_newest_first(server):
    made = [server.upload(flats(10)) for _ in range(3)]
    first = body(server.http.get("/datasets", params={"limit": 2}))
    second = body(server.http.get("/datasets", params={"limit": 1, "cursor": first["next"]}))
    assert [item["dataset"] for item in first["items"] + second["items"]] == made[::-1]


@pytest.mark.skipif("TESTS_ON_CLUSTER" in os.environ, reason="It reaches into the storage folder.")
def test_a_changed_file_is_never_loaded(server, flats_dataset):
    folder = server.data_dir / "storage" / "models"
    server.job(body(server.http.get("/jobs"))["items"][-1], wait=60)
    model = server.train(flats_dataset, "rent", **QUICK)
    max(folder.glob("*/model.joblib"), key=lambda path: path.stat().st_mtime_ns).write_bytes(b"changed")
    assert "model.joblib" in problem(server.http.get(f"/models/{model}/artifact"), 500)
