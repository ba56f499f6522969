"""Following and stopping jobs, and surviving the service's death."""

import json
import os
from contextlib import suppress

from support import ENDLESS, Server, body, flats, part, problem, until


def busy(server):
    """The processes of jobs, each of which is in a group of its own."""
    found = []
    for process in server.descendants():
        with suppress(ProcessLookupError):
            found += [process] * (os.getpgid(process.pid) != os.getpgid(0))
    return found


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
    unfit = body(server.submit(flats_dataset, "rent", estimator=part("knn", n_neighbors=390)))
    error = server.job(unfit, wait=60)["error"]
    assert error["code"] == "fit_failed" and "n_neighbors" in error["detail"]


def test_cancelling_and_crashing(tmp_path):
    with Server(tmp_path) as server:
        job = server.running(body(server.submit(flats(), "rent", estimator=ENDLESS)))
        until(lambda: len(busy(server)) > 1)
        assert body(server.http.post(f"/jobs/{job['id']}/cancel"))["state"] == "cancelled"
        until(lambda: not busy(server))

        job = body(server.submit(flats(), "rent", estimator=ENDLESS))
        for attempt in 1, 2, 3:
            until(lambda: server.job(job)["attempts"] == attempt)  # noqa: B023
            until(lambda: [p for p in busy(server) if p.status() != "zombie" and p.children()])[0].kill()
        assert server.job(job, wait=60)["error"]["code"] == "crashed"


def test_a_job_outlives_both_kinds_of_stop(tmp_path):
    with Server(tmp_path) as server:
        job = server.running(body(server.submit(flats(), "rent", estimator=ENDLESS)))
    with Server(tmp_path) as server:
        until(lambda: server.job(job)["attempts"] == 2)
        server.process.terminate()
        assert server.process.wait(60) == 0
    with Server(tmp_path, "--no-jobs") as server:
        assert server.job(job)["state"] == "queued"
        assert body(server.http.get("/models"))["items"] == []
