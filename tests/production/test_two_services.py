"""Two services that share only PostgreSQL and S3, as two hosts would, and what can go wrong between them."""

import random
import signal
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from select import select
from types import SimpleNamespace

import pytest

from fitserve import maintenance
from fitserve.schemas.keys import Caller
from fitserve.services import Services
from fitserve.settings import Settings
from fitserve.store import Store, copying
from parts import fitting
from support import ENDLESS, Server, body, flats, part, problem, unique, until

LEASE_S = 4
RIDGE = {"estimator": "ridge", "cv": None}


class Relay(socketserver.BaseRequestHandler):
    """Stands before the S3 server. While `failing`, it cuts each connection on which a second file is being sent."""

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as behind:
            other = {self.request: behind, behind: self.request}
            while chunk := (source := select(list(other), [], [])[0][0]).recv(65536):
                if self.server.failing and chunk.startswith(b"PUT "):
                    self.server.puts += 1
                    if self.server.puts > 1:
                        behind.sendall(chunk[: len(chunk) // 2])
                        return
                other[source].sendall(chunk)


@pytest.fixture(scope="module")
def pair(tmp_path_factory, postgres, s3):
    shared = {"database_url": postgres.database(), "storage_url": s3.storage()}
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        relay = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay))
        relay.target, relay.failing, relay.puts, relay.daemon_threads = s3.port, False, 0, True
        threading.Thread(target=relay.serve_forever).start()
        stack.callback(relay.shutdown)
        servers = [Server(tmp_path_factory.mktemp("host"), lease_s=LEASE_S, **shared) for _ in range(2)]
        for server in servers:
            server.env |= s3.variables | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.server_address[1]}"}
        # At once, so that they race to create the tables.
        list(pool.map(stack.enter_context, servers))
        settings = Settings(data_dir=tmp_path_factory.mktemp("operator"), **shared)
        yield SimpleNamespace(servers=servers, relay=relay, settings=settings, table=servers[0].upload(flats()))


@pytest.fixture(autouse=True)
def storage_ends_with_just_what_is_listed(pair, s3):
    yield
    with closing(Store(pair.settings)) as store:
        listed = {record.blob for records in copying.stored_versions(store) for record in records}
    until(lambda: s3.blobs(pair.settings.storage_url) == listed)


def versions(server, name):
    return sorted(item["model"] for item in body(server.http.get(f"/models/{name}/versions"))["items"])


def holder_first(pair):
    holder = until(lambda: next((server for server in pair.servers if fitting(server)), None))
    return sorted(pair.servers, key=lambda server: server is not holder)


def test_racing_services_share_out_jobs_and_version_numbers(pair):
    name = unique()

    def train(number):
        server = pair.servers[number % 2]
        dataset = server.upload(flats(40), name)
        return dataset, server.train(dataset, "rent", name=name, **RIDGE)

    with ThreadPoolExecutor(8) as pool:
        datasets, models = zip(*pool.map(train, range(8)), strict=True)
    assert sorted(datasets) == sorted(models) == [f"{name}:{version}" for version in range(1, 9)]
    first, second = (server.predict(name, flats(3)) for server in pair.servers)
    assert first == second


def test_one_idempotency_key_sent_to_both_makes_one_job(pair):
    spec, headers = {"dataset": pair.table, "target": "rent", **RIDGE}, {"Idempotency-Key": unique()}
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda s: s.http.post("/train?wait=120", json=spec, headers=headers), pair.servers * 3)
        assert len({body(reply)["id"] for reply in replies}) == 1


def test_storage_failing_mid_write_costs_an_upload_a_retry_and_a_job_nothing(pair):
    server, name = pair.servers[0], unique()
    pair.relay.failing = True
    try:
        job = body(server.submit(pair.table, "rent", **RIDGE))
        until(lambda: pair.relay.puts > 6)
        assert "S3" in problem(server.send_table(flats(), name), 503)
        problem(server.http.get(f"/datasets/{name}"), 404)
    finally:
        pair.relay.failing = False
    ended = server.job(job, wait=120)
    assert (ended["state"], ended["attempts"]) == ("succeeded", 1)


def test_a_database_away_for_longer_than_a_lease_restarts_no_job(pair, postgres):
    server = pair.servers[0]
    job = server.running(body(server.submit(pair.table, "rent", estimator=ENDLESS, cv=None)))
    postgres.kill()
    try:
        problem(server.http.get("/ready"), 503)
        problem(server.submit(pair.table, "rent", **RIDGE), 503)
        assert server.http.get("/health").is_success
        time.sleep(LEASE_S)
    finally:
        postgres.start().ready()
    assert pair.servers[1].train(pair.table, "rent", **RIDGE)
    time.sleep(LEASE_S)
    assert body(server.http.post(f"/jobs/{job['id']}/cancel"))["attempts"] == 1
    until(lambda: not any(map(fitting, pair.servers)))


def test_a_worker_that_wakes_after_its_lease_publishes_nothing(pair):
    slow = {"estimator": part("gradient_boosting", n_estimators=1500), "cv": None}
    job = body(pair.servers[0].submit(pair.table, "rent", **slow))
    stalled, other = holder_first(pair)
    stalled.process.send_signal(signal.SIGSTOP)
    try:
        ended = other.job(job, wait=240)
    finally:
        stalled.process.send_signal(signal.SIGCONT)
    until(lambda: not fitting(stalled) and not list(stalled.data_dir.glob("run/*/*/")))
    assert (ended["state"], ended["attempts"]) == ("succeeded", 2)
    assert stalled.job(job) == ended and versions(other, job["name"]) == [ended["model"]]


def test_a_backup_moves_to_sqlite_and_back(pair, postgres, s3, tmp_path):
    server = pair.servers[0]
    model = server.train(pair.table, "rent", promote="always", **RIDGE)
    key = body(server.http.post("/keys", json={"role": "train"}))["key"]
    copied = maintenance.backup(pair.settings, tmp_path / "backup")
    restored = Settings(data_dir=tmp_path / "new", database_url=postgres.database(), storage_url=s3.storage())
    assert maintenance.restore(restored, tmp_path / "backup") == copied
    assert [fault for _, fault in maintenance.check(restored)] == [None] * copied
    with closing(Services(restored)) as services:
        assert services.models.get(services.keys.authenticate(key), model).aliases == ["production"]
        assert services.jobs.enqueue(Caller(), "train", "after", {}).state == "queued"


def test_every_job_ends_once_though_a_service_is_killed_at_a_random_moment(pair):
    (victim, survivor), name = pair.servers, unique()
    jobs = [body(victim.submit(pair.table, "rent", name=name, estimator="ridge")) for _ in range(10)]
    time.sleep(random.Random(0).uniform(0, 0.3))
    victim.kill()
    models = sorted(survivor.job(job, wait=240)["model"] for job in jobs)
    assert models == versions(survivor, name) == sorted(f"{name}:{version}" for version in range(1, 11))
    # Started again on its folder, a service takes back what it was writing.
    Store(pair.settings.model_copy(update={"data_dir": victim.data_dir})).close()
