"""A real `fitserve serve` on loopback, and small generated tables."""

import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest

ROOT = Path(__file__).parent.parent
KEY = "test-key-" + "7" * 32
FITSERVE = [sys.executable, "-m", "fitserve"]
ENDLESS = {"kind": "gradient_boosting", "params": {"n_estimators": 100_000}}


def part(kind, **params):
    return {"kind": kind, "params": params}


def unique():
    return "n" + uuid.uuid4().hex[:12]


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name, *folders):
    """The path of a program that the test needs. Without it the test is skipped, except in CI."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not found:
        (pytest.fail if os.environ.get("TESTS_NEED_EVERYTHING") else pytest.skip)(f"{name} is not installed")
    return found


def until(look, seconds=120):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return value


def body(reply):
    assert reply.is_success, (reply.status_code, reply.text[:1000])
    return reply.json()


def problem(reply, status):
    """The `detail` of an error with this status."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text[:1000]
    return reply.json()["detail"]


def as_records(frame):
    return [
        {name: None if pd.isna(value) else value for name, value in row.items()} for row in frame.to_dict("records")
    ]


def flats(rows=400, seed=0):
    """Numbers, a category, a flag and a date, with gaps. `rent` follows from them; `dear` and `band` follow `rent`."""
    random = np.random.default_rng(seed)
    listed = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(random.integers(0, 9000, rows), "h")
    frame = pd.DataFrame(
        {
            "area": random.normal(70, 20, rows).round(2),
            "rooms": random.integers(1, 6, rows),
            "district": random.choice(["north", "centre", "south"], rows),
            "lift": random.random(rows) < 0.4,
            "listed": listed.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    )
    rent = 10 * frame.area + 60 * frame.rooms + 300 * (frame.district == "centre") + random.normal(0, 40, rows)
    frame = frame.assign(rent=rent.round(2), dear=np.where(rent > rent.quantile(0.7), "yes", "no"))
    frame["band"] = pd.qcut(rent, 3, ["low", "middle", "high"]).astype(str)
    frame.loc[3::37, "area"] = None
    frame.loc[5::41, "district"] = None
    return frame


FLAT_FEATURES = ["area", "rooms", "district", "lift", "listed"]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


class ProcessTree:
    process: subprocess.Popen

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        return []

    def kill(self):
        """Like a power cut."""
        others = self.descendants()
        self.process.kill()
        for process in others:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        until(lambda: not alive(others))


class Server(ProcessTree):
    """Use it in a `with` block. Keyword arguments are settings; None unsets one."""

    def __init__(self, folder, *options, **settings):
        self.folder, self.options = Path(folder), options
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir, self.log = self.folder / "data", self.folder / "server.log"
        settings = {"api_key": KEY, "data_dir": self.data_dir} | settings
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("FITSERVE_")}
        self.env["XDG_STATE_HOME"] = str(self.folder / "state")
        self.env |= {f"FITSERVE_{name.upper()}": str(value) for name, value in settings.items() if value is not None}

    def __enter__(self):
        port = unused_port()
        self.url = f"http://127.0.0.1:{port}"
        with self.log.open("a") as log:
            command = [*FITSERVE, "serve", "--port", str(port), *self.options]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        headers = {"Authorization": f"Bearer {KEY}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)
        try:
            until(self.is_ready, 240)
        except BaseException:
            self.kill()
            raise
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        with suppress(httpx.TransportError):
            return self.http.get("/ready").is_success

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        super().kill()
        self.http.close()

    def send_table(self, table, name=None, **options):
        content = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
        return self.http.post("/datasets", params={"name": name or unique()} | options, content=content)

    def upload(self, table, name=None, **options):
        return body(self.send_table(table, name, **options))["dataset"]

    def submit(self, table, target=None, **spec):
        """`table` is a frame or a dataset's reference."""
        dataset = table if isinstance(table, str) else self.upload(table)
        return self.http.post("/train", json={"name": unique(), "dataset": dataset, "target": target} | spec)

    def job(self, job, wait=0):
        return body(self.http.get(f"/jobs/{job['id']}", params={"wait": wait}))

    def running(self, job):
        until(lambda: self.job(job)["state"] != "queued")
        return self.job(job)

    def succeeded(self, reply):
        job = self.job(body(reply), wait=240)
        assert job["state"] == "succeeded", (job, self.log.read_text()[-3000:])
        return job

    def train(self, table, target=None, **spec):
        return self.succeeded(self.submit(table, target, **spec))["model"]

    def ask(self, model, rows, **options):
        rows = as_records(rows) if isinstance(rows, pd.DataFrame) else rows
        return self.http.post("/predict", params={"model": model} | options, json={"rows": rows})

    def predict(self, model, rows, **options):
        return body(self.ask(model, rows, **options))

    def evaluation(self, model):
        return body(self.http.get("/evaluate", params={"model": model}))

    def model(self, model):
        return body(self.http.get(f"/models/{model}"))
