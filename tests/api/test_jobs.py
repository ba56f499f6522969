"""Following and stopping jobs, retrying requests, and retention."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ENDLESS, body, flats, problem, unique


def test_events_follow_a_job_to_its_end(server, flats_dataset):
    job = body(server.submit(flats_dataset, "rent", estimator="random_forest"))
    with server.http.stream("GET", f"/jobs/{job['id']}/events") as reply:
        seen = [json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:")]
    fractions = [event["progress"]["fraction"] for event in seen]
    assert fractions == sorted(fractions) and seen[-1]["state"] == "succeeded"
    assert "succeeded" in problem(server.http.post(f"/jobs/{job['id']}/cancel"), 409)


def test_a_timeout_and_a_failed_fit_say_why(server, flats_dataset):
    slow = body(server.submit(flats_dataset, "rent", estimator=ENDLESS, timeout_s=0.5))
    assert server.job(slow, wait=60)["error"]["code"] == "timeout"
    unfit = body(server.submit(flats(50).assign(area=1e300 * flats(50).rooms), "rent", estimator="decision_tree"))
    error = server.job(unfit, wait=60)["error"]
    assert error["code"] == "fit_failed" and "too large" in error["detail"]


def test_a_long_job_does_not_hold_up_a_short_one(server, flats_dataset):
    long = server.running(body(server.submit(flats_dataset, "rent", estimator=ENDLESS)))
    assert server.train(flats_dataset, "rent", estimator="ridge")
    assert server.job(long)["state"] == "running"
    assert body(server.http.post(f"/jobs/{long['id']}/cancel"))["state"] == "cancelled"


def at_once(send):
    with ThreadPoolExecutor(6) as pool:
        return [body(reply) for reply in pool.map(lambda _: send(), range(6))]


def test_a_repeated_request_trains_once(server):
    dataset, headers = server.upload(flats(60)), {"Idempotency-Key": unique()}
    spec = {"dataset": dataset, "target": "rent", "estimator": "ridge"}
    (first,) = {job["id"] for job in at_once(lambda: server.http.post("/train", json=spec, headers=headers))}
    model = server.job({"id": first}, wait=120)["model"]
    assert server.http.delete(f"/datasets/{dataset}?force=true").is_success
    reordered = dict(reversed(spec.items()))
    again = body(server.http.post("/train?wait=1", json=reordered, headers=headers))
    assert (again["id"], again["model"]) == (first, model)
    assert "another request" in problem(server.http.post("/train", json=spec | {"seed": 1}, headers=headers), 422)


def test_a_repeated_upload_is_stored_once(server):
    headers, query, table = {"Idempotency-Key": unique()}, {"name": unique()}, flats(30).to_csv(index=False)

    def send(content=table, **more):
        return server.http.post("/datasets", params=query, files={"file": content.encode()}, headers=headers | more)

    assert {reply["version"] for reply in at_once(send)} == {1}
    assert "another request" in problem(send("a,b\n1,2\n"), 422)
    other = body(server.http.post("/keys", json={"role": "train"}))["key"]
    assert body(send(Authorization=f"Bearer {other}"))["version"] == 2


def test_a_refused_request_leaves_its_key_unused(server, flats_dataset):
    headers, spec = {"Idempotency-Key": unique()}, {"name": unique(), "dataset": flats_dataset, "estimator": "ridge"}
    problem(server.http.post("/train", json=spec | {"target": "absent"}, headers=headers), 422)
    assert server.succeeded(server.http.post("/train", json=spec | {"target": "rent"}, headers=headers))
    assert "255" in problem(server.http.post("/train", json=spec, headers={"Idempotency-Key": "k" * 256}), 422)


def test_retention_keeps_the_newest_versions_and_those_with_aliases(server, flats_dataset):
    name = unique()

    def train():
        server.train(flats_dataset, "rent", name=name, estimator="ridge", cv=None)

    def kept():
        return [item["version"] for item in body(server.http.get(f"/models/{name}/versions"))["items"]]

    for _ in range(4):
        train()
    assert body(server.http.get(f"/models/{name}/retention")) == {"keep_last": None}
    body(server.http.put(f"/models/{name}/aliases/production", json={"version": 1}))
    body(server.http.put(f"/models/{name}/retention", json={"keep_last": 2}))
    assert kept() == [4, 3, 1]
    train()
    assert kept() == [5, 4, 1]
    assert server.http.delete(f"/models/{name}?all=true").is_success
    train()
    assert body(server.http.get(f"/models/{name}/retention")) == {"keep_last": None}


@pytest.mark.parametrize("wanted", [{}, {"keep_last": 0}, {"keep_last": True}, {"keep": 1}])
def test_an_unclear_retention_deletes_nothing(server, wanted):
    assert "keep" in problem(server.http.put("/models/wine/retention", json=wanted), 422)
