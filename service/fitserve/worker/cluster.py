"""Runs a job's tasks on a Dask cluster."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from fitserve.errors import Unavailable
from fitserve.learning.runner import Item, Result, Shared
from fitserve.serving.package import requirements
from fitserve.worker.cluster_task import Terms, perform

CONNECT_S = 5
LOOK_S = 0.5


class ClusterRunner:
    """It lives in the job's process. When that dies, the scheduler drops its tasks and the workers kill them."""

    def __init__(self, address: str, memory_bytes: int, report: Callable[[float, str], None]) -> None:
        self.memory_bytes, self.send = memory_bytes, report
        self.slots: dict[str, int] = {}
        """The threads of each Dask worker."""
        self.looked = 0.0
        self.client = self.connect(address)
        self.started = time.time()

    def connect(self, address: str) -> Client:
        """Wait for the scheduler and a first worker. The job's timeout bounds the wait."""
        while True:
            with suppress(OSError):
                client = Client(address, timeout=CONNECT_S, set_as_default=False)
                while not (slots := client.nthreads()):
                    self.report(0, "waiting for a Dask worker")
                    time.sleep(LOOK_S)
                self.slots, self.looked = slots, time.monotonic()
                return client
            self.report(0, "waiting for the Dask scheduler")
            time.sleep(LOOK_S)

    @property
    def cores(self) -> int:
        return max(1, sum(self.slots.values()))

    def report(self, fraction: float, stage: str) -> None:
        self.send(fraction, stage)

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise BrokenExecutor from error
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self.client.status != "running":
                raise Unavailable("The Dask scheduler went away.") from error
            raise

    def look(self) -> None:
        """Notice workers that have come or gone."""
        if time.monotonic() - self.looked > LOOK_S:
            with self.connected():
                self.slots, self.looked = self.client.nthreads(), time.monotonic()

    def idlest(self, taken: Iterable[str | None]) -> str | None:
        """Dask would favour the workers that hold the data already, and does not count tasks that have seceded."""
        load = Counter(taken)
        return min(self.slots, key=lambda worker: (load[worker] / self.slots[worker], random.random()), default=None)

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result]]:
        waiting, terms = iter(items), Terms(threads, self.memory_bytes, requirements())
        running: dict[Future, tuple[Item, str | None]] = {}
        ended: SimpleQueue[Future] = SimpleQueue()
        pickled = cloudpickle.dumps((task, shared))
        with self.connected():
            # Unlike scattered data, a task's result is made again when the worker that held it dies.
            work = self.client.submit(bytes, pickled, pure=False)
        try:
            while True:
                self.look()
                for item in islice(waiting, max(0, max(1, self.cores // threads) - len(running))):
                    worker = self.idlest(place for _, place in running.values())
                    where = {"workers": [worker], "allow_other_workers": True} if worker else {}
                    with self.connected():
                        future = self.client.submit(perform, work, cloudpickle.dumps(item), terms, pure=False, **where)
                    running[future] = item, worker
                    future.add_done_callback(ended.put)
                if not running:
                    return
                try:
                    future = ended.get(timeout=LOOK_S)
                except Empty:
                    continue
                yield running.pop(future)[0], self.result(future)
        finally:
            for future in *running, work:
                future.release()

    def result(self, future: Future) -> Any:
        with self.connected():
            word, content = future.result()
        future.release()
        if word == "crashed":
            raise BrokenExecutor
        if word == "failed":
            raise cloudpickle.loads(content)
        return cloudpickle.loads(content)
