"""Keys reach only their role and their prefix."""

import pytest

from support import body, flats, problem, unique

SPEC = {"target": "rent", "features": ["area"], "estimator": "ridge", "cv": None}
ROWS = {"rows": [{"area": 50}]}
TENSORS = {"inputs": [{"name": "area", "shape": [1], "datatype": "FP64", "data": [50]}]}


def new_key(server, role, prefix="", by=None):
    made = body(server.http.post("/keys", json={"role": role, "prefix": prefix}, headers=by))
    return made["id"], {"Authorization": f"Bearer {made['key']}"}


@pytest.fixture(scope="module")
def names(server):
    """Two names, each of a dataset and of a model. The first is a prefix, and the second differs only in case."""
    names = (inside := unique()), inside.upper()
    for name in names:
        server.train(server.upload(flats(60), name), name=name, **SPEC)
    return names


def ways_to_predict(server, name, headers):
    return [
        server.http.post(f"/predict?model={name}", json=ROWS, headers=headers).status_code,
        server.http.post(f"/models/{name}/invocations", json={"inputs": [50]}, headers=headers).status_code,
        server.http.post(f"/v2/models/{name}/infer", json=TENSORS, headers=headers).status_code,
        server.http.get(f"/v2/models/{name}/versions/1", headers=headers).status_code,
    ]


def test_a_loaded_model_stays_hidden_and_a_remembered_key_is_revoked(server, names):
    key_id, key = new_key(server, "predict", names[0])
    assert ways_to_predict(server, names[1], None) == ways_to_predict(server, names[0], key) == [200] * 4
    assert ways_to_predict(server, names[1], key) == [404] * 4
    assert [item["name"] for item in body(server.http.get("/models", headers=key))["items"]] == [names[0]]
    assert server.http.delete(f"/keys/{key_id}").is_success
    assert ways_to_predict(server, names[0], key) == [401] * 4
    problem(server.http.delete(f"/keys/{key_id}"), 404)


def test_a_predict_key_reads_no_rows_and_changes_nothing(server, names):
    name, (_, key) = names[0], new_key(server, "predict")
    private = [f"/datasets/{name}/rows", "/keys", "/jobs"]
    for path in *private, *(f"/models/{name}/{part}" for part in ("artifact", "report", "predictions")):
        problem(server.http.get(path, headers=key), 403)
    problem(server.http.post("/train", json={"dataset": name, **SPEC}, headers=key), 403)
    problem(server.http.put(f"/models/{name}/aliases/production", json={"version": 1}, headers=key), 403)
    problem(server.http.delete(f"/models/{name}:1", headers=key), 403)


def test_a_train_key_stays_within_its_prefix(server, names):
    (inside, outside), (_, key) = names, new_key(server, "train", names[0])
    assert server.http.get(f"/datasets/{inside}/rows", headers=key).is_success
    problem(server.http.get(f"/datasets/{outside}/rows", headers=key), 404)
    for spec, status in ({"dataset": outside}, 404), ({"holdout": {"dataset": outside}}, 404), ({"name": outside}, 403):
        problem(server.http.post("/train", json={"dataset": inside, **SPEC} | spec, headers=key), status)
    problem(server.http.post("/keys", json={"role": "predict", "prefix": inside}, headers=key), 403)


def test_an_admin_with_a_prefix_manages_only_keys_under_it(server):
    prefix = unique()
    (own_id, admin), (other_id, _) = new_key(server, "admin", prefix), new_key(server, "predict")
    made_id, _ = new_key(server, "admin", f"{prefix}-team", admin)
    problem(server.http.post("/keys", json={"role": "predict", "prefix": prefix[:-1]}, headers=admin), 403)
    assert [key["id"] for key in body(server.http.get("/keys", headers=admin))["items"]] == [made_id, own_id]
    problem(server.http.delete(f"/keys/{other_id}", headers=admin), 404)
    problem(server.http.get("/metrics", headers=admin), 403)


def test_a_key_is_neither_stored_nor_logged(server):
    _, key = new_key(server, "predict")
    secret = key["Authorization"].split()[1].encode()
    assert server.http.get("/metrics", headers=key).is_success
    kept = [server.http.get("/keys").content, server.log.read_bytes()]
    assert not any(secret in content for content in kept + [p.read_bytes() for p in server.data_dir.glob("*.sqlite*")])


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Basic abc", b"Bearer wrong", b"Bearer \xff\xfe"])
def test_no_or_a_wrong_key_is_refused(server, names, header):
    assert ways_to_predict(server, names[0], {"Authorization": header}) == [401] * 4
