"""The compose file's services, started from its own words, and the faults of a Dask cluster."""

import json
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import psutil
import pytest

from parts import Compose, clean_environment, fitting
from support import ENDLESS, KEY, ROOT, Server, alive, body, flats, part, program, until

SPECS = [
    {"target": "dear", "estimator": "logistic", "search": {"method": "grid", "space": {"C": [0.1, 1, 10]}}},
    {"target": "rent", "estimator": part("random_forest", n_estimators=10)},
    {"target": "band", "estimator": part("lightgbm", n_estimators=10)},
]
FEATURES = ["area", "rooms", "district", "lift"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    compose = Compose(folder, FITSERVE_API_KEY=KEY)
    with ExitStack() as running:
        postgres, scheduler = (running.enter_context(compose.process(name)) for name in ("postgres", "scheduler"))
        postgres.database(postgres.user)
        scheduler.ready()
        api, *workers = started = [running.enter_context(compose.process(name)) for name in ("api", "worker", "worker")]
        for process in started:
            process.ready()
        client = Server(folder)
        url, headers = f"http://127.0.0.1:{compose.ports['8000']}", {"Authorization": f"Bearer {KEY}"}
        client.http = running.enter_context(httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False))
        client.log = api.log
        yield SimpleNamespace(
            client=client, api=api, scheduler=scheduler, workers=workers, table=client.upload(flats())
        )


def endless(stack):
    """A job that keeps every Dask worker busy."""
    job = body(stack.client.submit(stack.table, "rent", estimator=ENDLESS))
    until(lambda: all(fitting(worker) for worker in stack.workers))
    return job


def cancel(stack, job):
    body(stack.client.http.post(f"/jobs/{job['id']}/cancel"))
    until(lambda: not any(fitting(process) for process in (stack.api, *stack.workers)))


def test_compose_needs_a_password_and_publishes_only_the_api_on_loopback():
    def configuration(password):
        command = [program("docker-compose"), "--env-file", "/dev/null", "config", "--format", "json"]
        env = clean_environment() | {"POSTGRES_PASSWORD": password}
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    assert "POSTGRES_PASSWORD" in configuration("").stderr
    services = json.loads(configuration("secret").stdout)["services"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("api", "127.0.0.1")]


@pytest.mark.parametrize("spec", SPECS, ids=["search", "forest", "boosting"])
def test_the_cluster_gives_the_scores_and_answers_of_one_machine(stack, server, flats_dataset, spec):
    def outcome(client, table):
        model = client.train(table, features=FEATURES, **spec)
        scores = client.evaluation(model)
        return scores["cv"]["metrics"], scores["holdout"]["metrics"], client.predict(model, flats(20, 1))["predictions"]

    assert outcome(stack.client, stack.table) == outcome(server, flats_dataset)


def test_a_long_job_on_every_worker_lets_a_short_one_by_and_stops_when_cancelled(stack):
    job = endless(stack)
    assert stack.client.train(stack.table, "rent", estimator="ridge", cv=None)
    assert stack.client.job(job)["state"] == "running"
    cancel(stack, job)


def test_a_task_that_keeps_dying_fails_its_job_and_no_worker(stack):
    job = body(stack.client.submit(stack.table, "rent", estimator=ENDLESS, cv=None))

    def kill_tasks():
        for process in (process for worker in stack.workers for process in fitting(worker)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return stack.client.job(job)["error"]

    assert until(kill_tasks)["code"] == "crashed"
    assert all(worker.is_ready() for worker in stack.workers)


def test_a_job_goes_on_when_a_dask_worker_dies(stack):
    job = body(stack.client.submit(stack.table, "rent", estimator=part("gradient_boosting", n_estimators=400)))
    victim = stack.workers[0]
    until(lambda: fitting(victim))
    left = victim.descendants()
    victim.process.kill()
    ended = stack.client.job(job, wait=240)
    assert (ended["state"], ended["attempts"]) == ("succeeded", 1)
    until(lambda: not alive(left))
    victim.start()


def test_a_job_starts_again_when_the_scheduler_dies(stack):
    job = body(stack.client.submit(stack.table, "rent", estimator=part("gradient_boosting", n_estimators=400)))
    until(lambda: any(map(fitting, stack.workers)))
    stack.scheduler.kill()
    until(lambda: stack.client.job(job)["attempts"] == 2)
    # A Dask worker exits when its scheduler has gone, and compose starts both again.
    for worker in stack.workers:
        worker.kill()
    stack.scheduler.start().ready()
    stack.workers[0].start()
    assert stack.client.job(job, wait=240)["state"] == "succeeded"


def test_the_api_logs_json(stack):
    lines = [line for line in stack.api.log.read_text().splitlines() if "fitserve.worker" in line]
    assert lines and all(json.loads(line)["level"] for line in lines)
