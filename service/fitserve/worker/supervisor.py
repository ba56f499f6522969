"""The worker: threads that claim jobs and attend to their processes. No fitting happens in them."""

import logging
import threading
import time
from types import TracebackType
from typing import Self

from fitserve.services import Services
from fitserve.store import jobs as queue
from fitserve.worker.attempt import Attempt
from fitserve.worker.forkserver import start_forkserver

POLL_S = 0.03
TIDY_S = 2
log = logging.getLogger(__name__)


class Worker:
    """Runs jobs inside a `with` block. At its end, those still running go back to the queue."""

    def __init__(self, services: Services) -> None:
        self.services, self.store, self.settings = services, services.store, services.settings
        self.stopping = threading.Event()
        self.attempts: list[threading.Thread] = []
        self.thread = threading.Thread(target=self.loop, name="worker")

    def __enter__(self) -> Self:
        start_forkserver()
        self.thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.stopping.set()
        self.thread.join()
        for attempt in self.attempts:
            attempt.join()

    def share(self) -> int:
        return max(1, self.settings.cores // max(1, sum(attempt.is_alive() for attempt in self.attempts)))

    def loop(self) -> None:
        tidied = -float(TIDY_S)
        while not self.stopping.is_set():
            try:
                if time.monotonic() - tidied >= TIDY_S:
                    self.tidy()
                    tidied = time.monotonic()
                if not self.claim():
                    self.stopping.wait(POLL_S)
            except Exception:
                log.exception("The worker could not reach its store")
                self.stopping.wait(1)

    def claim(self) -> bool:
        self.attempts = [attempt for attempt in self.attempts if attempt.is_alive()]
        if len(self.attempts) >= self.settings.running_jobs:
            return False
        with self.store.read() as tx:
            if not queue.count(tx, "queued"):
                return False
        with self.store.write() as tx:
            job = queue.claim(tx, self.store.presence.id, self.settings.lease_s)
        if job is not None:
            attempt = threading.Thread(target=Attempt(self.services, job, self.stopping, self.share), name=job.id)
            self.attempts.append(attempt)
            attempt.start()
        return job is not None

    def tidy(self) -> None:
        """Take back the jobs and half-written blobs of processes that have died or fallen silent."""
        for departed in self.store.presence.departed():
            with self.store.write() as tx:
                queue.put_back_from(tx, departed)
                self.store.abandon(tx, departed)
        with self.store.write() as tx:
            queue.put_back_expired(tx)
        self.store.sweep()
