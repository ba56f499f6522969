"""Kills parts of a busy service at random moments, and counts what was acknowledged and then lost.

Starting a service costs seconds of imports, so the API and the worker are forks of this process, which has done them.
They run the product's own entry points on a real store, and each death is a real SIGKILL.
"""

import multiprocessing
import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import httpx
import psutil
from common import markdown, publish

from fitserve import maintenance, server
from fitserve.settings import Settings
from fitserve.store import Store, copying
from parts import fitting
from support import KEY, alive, body, flats, unique, until, unused_port

FORK = multiprocessing.get_context("fork")
KILLS = {"the API": 100, "the worker": 30, "everything": 10, "a process of a job": 60}
CLIENTS = 3


def enter(entry, settings):
    # Or each job's process would run this script again.
    del sys.modules["__main__"].__file__
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    entry(settings)


class Part:
    def __init__(self, entry, settings):
        self.arguments = entry, settings
        self.start()

    def start(self):
        self.process = FORK.Process(target=enter, args=self.arguments)
        self.process.start()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


def client(settings):
    headers = {"Authorization": f"Bearer {KEY}"}
    return httpx.Client(base_url=f"http://127.0.0.1:{settings.port}", headers=headers, timeout=120, trust_env=False)


def insist(http, method, path, **request):
    """As a careful caller does: the same request with the same key, until it is answered."""
    headers = {"Idempotency-Key": unique()}

    def answer():
        with suppress(httpx.TransportError):
            return body(http.request(method, path, headers=headers, **request))

    return until(answer, 600)


def keep_busy(settings, stop, report):
    """Each client uploads a table, trains on it and waits, over and over. Reports what was acknowledged."""
    table = flats(150).to_csv(index=False)

    def work(number):
        made = []
        with client(settings) as http:
            while not stop.is_set():
                dataset = insist(http, "POST", "/datasets", params={"name": f"t{number}"}, content=table)["dataset"]
                spec = {"name": "shared", "dataset": dataset, "target": "rent", "estimator": "ridge"}
                job = insist(http, "POST", "/train", json=spec | {"promote": "always"})
                made.append((dataset, job["id"]))
                while job["state"] in ("queued", "running"):
                    job = insist(http, "GET", f"/jobs/{job['id']}?wait=10")
        return made

    with ThreadPoolExecutor(CLIENTS) as pool:
        report.send([pair for made in pool.map(work, range(CLIENTS)) for pair in made])


def strike(target, api, worker, http, chance):
    """Wait until the target is at work, then a random while, and kill it. Returns processes that should die too."""
    insist(http, "GET", "/ready")
    if target != "the API":
        until(lambda: fitting(worker))
    time.sleep(chance.uniform(0, 0.6))
    if target == "a process of a job":
        while True:
            with suppress(psutil.NoSuchProcess):
                chance.choice(until(lambda: fitting(worker))).kill()
                return []
    parts = {"the API": [api], "the worker": [worker], "everything": [api, worker]}[target]
    orphans = [process for part in parts for process in part.descendants()]
    for process in [part.process for part in parts] + orphans * (target == "everything"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for part in parts:
        part.process.join()
        part.start()
    return orphans


def everything(http, path):
    items, page = [], {"next": None}
    while not items or page["next"]:
        page = body(http.get(path, params={"limit": 1000} | ({"cursor": page["next"]} if items else {})))
        items += page["items"]
    return items


def audit(http, acknowledged):
    datasets, job_ids = map(set, zip(*acknowledged, strict=True))
    stored = {item["dataset"] for item in everything(http, "/datasets")}
    jobs = {job["id"]: job for job in everything(http, "/jobs")}
    made = [job["model"] for job in jobs.values() if job["state"] == "succeeded"]
    models = {item["model"] for item in everything(http, "/models/shared/versions")}
    crashed = sum(job["state"] == "failed" and job["error"]["code"] == "crashed" for job in jobs.values())
    row = {"rows": body(http.get("/models/shared"))["example"]["rows"]}
    answering = {model for model in models if http.post("/predict", params={"model": model}, json=row).is_success}
    unaccounted = len(job_ids - set(jobs)) + len(jobs) - len(made) - crashed
    return {
        "Uploads acknowledged": len(datasets),
        "Jobs accepted": len(job_ids),
        "Jobs that were interrupted and ran again": sum(job["attempts"] > 1 for job in jobs.values()),
        "Jobs that failed as `crashed`, their own process having been killed three times": crashed,
        "**Lost**": len(datasets - stored) + unaccounted + len(set(made) - answering),
        "Made twice": len(stored - datasets) + len(set(jobs) - job_ids) + len(models - set(made)),
    }


def strays(settings):
    with closing(Store(settings)) as store:
        listed = {record.blob for records in copying.stored_versions(store) for record in records}
    blobs = {f"{path.parent.name}/{path.name}" for path in settings.data_dir.glob("storage/*/*")}
    return len(blobs - listed) + len(list(settings.data_dir.glob("run/*/*")))


def main(folder):
    chance = random.Random(0)
    plan = [target for target, times in KILLS.items() for _ in range(2 if "--quick" in sys.argv else times)]
    chance.shuffle(plan)
    settings = Settings(data_dir=folder, port=unused_port(), api_key=KEY, jobs=False)
    api, worker = Part(server.serve, settings), Part(server.work, settings)
    stop, (reports, report), orphans = FORK.Event(), FORK.Pipe(duplex=False), []
    FORK.Process(target=keep_busy, args=(settings, stop, report), daemon=True).start()
    report.close()
    try:
        for number, target in enumerate(plan, 1):
            with client(settings) as http:
                orphans += strike(target, api, worker, http, chance)
            print(f"{number}: killed {target}", flush=True)
        stop.set()
        with client(settings) as http:
            found = audit(http, reports.recv())
        time.sleep(3)
    finally:
        for part in api, worker:
            part.process.terminate()
            part.process.join()
    found["Damaged, by `fitserve check`"] = sum(bool(fault) for _, fault in maintenance.check(settings))
    found |= {"Stray files": strays(settings), "Stray processes": len(alive(orphans))}
    kills = {f"Kills of {target}": times for target, times in sorted(Counter(plan).items())}
    publish("operating.md", "kills", markdown(["What", "Count"], (kills | found).items()))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
