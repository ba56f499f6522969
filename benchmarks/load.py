"""Ten minutes of predictions beside training, uploads, promotions and pruning: server errors, and memory over time."""

import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle

import numpy as np
import psutil
from common import markdown, publish, service

from support import FLAT_FEATURES, as_records, body, flats, part

SECONDS = 15 if "--quick" in sys.argv else 600
PERIODS = 5
ESTIMATORS = "logistic", part("random_forest", n_estimators=30), part("lightgbm", n_estimators=50)


class Load:
    def __init__(self, server):
        self.server, self.stop = server, threading.Event()
        self.statuses, self.latencies, self.trained = [], [], []
        server.http.event_hooks["response"].append(lambda reply: self.statuses.append(reply.status_code))

    def predict(self, rows):
        rows = as_records(flats(200)[FLAT_FEATURES].head(rows))
        while not self.stop.is_set():
            started = time.perf_counter()
            self.server.ask("flats", rows)
            self.latencies.append(time.perf_counter() - started)

    def renew(self, seed, estimator):
        dataset = self.server.upload(flats(3000, seed), "flats")
        model = self.server.train(dataset, "dear", name="flats", features=FLAT_FEATURES, estimator=estimator)
        body(self.server.http.put("/models/flats/aliases/production", json={"version": int(model.split(":")[1])}))
        self.server.http.delete(f"/datasets/{dataset}?force=true")
        self.trained.append(model)

    def train(self):
        for seed, estimator in zip(count(1), cycle(ESTIMATORS)):
            if self.stop.is_set():
                return
            self.renew(seed, estimator)

    def period(self, number):
        process, memory = psutil.Process(self.server.process.pid), []
        end = time.monotonic() + SECONDS / PERIODS
        while time.monotonic() < end:
            memory.append(process.memory_info().rss / 2**20)
            time.sleep(0.5)
        statuses, latencies, trained = self.statuses, self.latencies, self.trained
        self.statuses, self.latencies, self.trained = [], [], []
        classes = Counter(status // 100 for status in statuses)
        median, slow = np.percentile(latencies, [50, 99]) * 1000
        row = [f"{number * SECONDS / PERIODS / 60:g}", f"{len(latencies):,}", f"{median:.1f} / {slow:.1f}"]
        row += [len(trained), classes[4], classes[5], f"{np.median(memory):.0f}", process.num_fds()]
        print(row, flush=True)
        return row


def main():
    with service() as server, ThreadPoolExecutor(3) as pool:
        load = Load(server)
        load.renew(0, ESTIMATORS[0])
        body(server.http.put("/models/flats/retention", json={"keep_last": 3}))
        clients = [pool.submit(load.predict, 1), pool.submit(load.predict, 100), pool.submit(load.train)]
        try:
            rows = [load.period(number) for number in range(1, PERIODS + 1)]
        finally:
            load.stop.set()
        for client in clients:
            client.result()
    header = ["To minute", "Predictions", "Median / 99th percentile, ms", "Versions trained and promoted"]
    publish("operating.md", "load", markdown([*header, "4xx", "5xx", "Memory, MiB", "Open files"], rows))


if __name__ == "__main__":
    main()
