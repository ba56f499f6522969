"""The worker: threads that claim jobs and attend to their processes. No fitting happens in them."""

import logging
import threading
import time
from collections.abc import Callable
from types import TracebackType
from typing import Self

from fitserve.services import Services
from fitserve.store import jobs as queue
from fitserve.worker import memory
from fitserve.worker.attempt import Attempt, Requeue
from fitserve.worker.forkserver import start_forkserver

POLL_S = 0.1
TIDY_S = 2
log = logging.getLogger(__name__)


class Worker:
    """Runs jobs inside a `with` block. At its end, those still running go back to the queue.

    Each duty has a thread, so that slow storage delays no lease and a silent database suspends no limit.
    """

    def __init__(self, services: Services) -> None:
        self.services, self.store, self.settings = services, services.store, services.settings
        self.stopping = threading.Event()
        self.attempts: list[Attempt] = []
        self.room_bytes = self.settings.job_memory_bytes
        self.in_touch_since: float | None = None
        duties = {
            self.claim: 0,
            self.limit_memory: POLL_S,
            self.keep_leases: min(TIDY_S, self.settings.lease_s / 4),
            self.store.tidy: TIDY_S,
        }
        self.threads = [threading.Thread(target=self.repeat, args=duty) for duty in duties.items()]

    def __enter__(self) -> Self:
        start_forkserver()
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.stopping.set()
        for thread in self.threads:
            thread.join()
        for attempt in self.attempts:
            attempt.stop(Requeue("the worker is stopping"))
        for attempt in self.attempts:
            attempt.join()

    def repeat(self, duty: Callable[[], None], pause_s: float) -> None:
        failing = False
        while not self.stopping.is_set():
            try:
                duty()
                failing = False
            except Exception:
                if not failing:
                    log.exception("The worker's `%s` failed, and is tried again until it works", duty.__name__)
                failing = True
            self.stopping.wait(max(pause_s, 0.5) if failing else pause_s)

    def running(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.over]

    def share(self) -> int:
        return max(1, self.settings.cores // max(1, len(self.running())))

    def claim(self) -> None:
        self.store.news.wait(POLL_S)
        self.store.news.clear()
        while len(running := self.running()) < self.settings.running_jobs and not self.stopping.is_set():
            jobs = [attempt.job for attempt in running]
            with self.store.read() as tx:
                if not queue.has_work(tx, jobs, self.room_bytes):
                    return
            with self.store.write() as tx:
                job = queue.claim(tx, self.store.presence.id, self.settings.lease_s, jobs, self.room_bytes)
            if job is None:
                return
            attempt = Attempt(self.services, job, self.share)
            self.attempts = [*running, attempt]
            attempt.start()

    def limit_memory(self) -> None:
        self.room_bytes = memory.enforce(self.running(), self.settings.job_memory_bytes)

    def keep_leases(self) -> None:
        """After an outage of the database every lease looks stale, so other workers get time to renew theirs."""
        since, self.in_touch_since = self.in_touch_since or time.monotonic(), None
        with self.store.write() as tx:
            queue.renew(tx, [attempt.job for attempt in self.running()], self.settings.lease_s)
            if time.monotonic() - since > self.settings.lease_s / 2:
                queue.put_back_expired(tx)
        self.in_touch_since = since
