"""One attempt at one job: its process and its end."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fitserve.errors import FitserveError, JobFailed, Unavailable
from fitserve.jobs import LeaseLost
from fitserve.logs import facts
from fitserve.schemas.jobs import Progress
from fitserve.services import Services
from fitserve.store import OUTAGES, Record
from fitserve.store import jobs as queue
from fitserve.worker.child import run_job
from fitserve.worker.handlers import handler_for
from fitserve.worker.processes import Child, child_process

MOST_CRASHES = 3
TICK_S = 0.2
LONGEST_PAUSE_S = 5
Result = TypeVar("Result")
log = logging.getLogger(__name__)


class Requeue(Exception):
    """The job goes back to the queue, for the reason given and with these changes to its record."""

    def __init__(self, reason: str, **changes: Any) -> None:
        super().__init__(reason)
        self.changes = changes


class Attempt(threading.Thread):
    def __init__(self, services: Services, job: Record, share: Callable[[], int]) -> None:
        super().__init__(name=job.id)
        self.services, self.store, self.job, self.share = services, services.store, job, share
        self.started = self.ticked = time.monotonic()
        self.progress = self.recorded = Progress(stage="starting")
        self.child: Child | None = None
        self.verdict: Exception | None = None
        self.over = False

    def stop(self, verdict: Exception) -> None:
        """From another thread: end the attempt as if it had raised this."""
        self.verdict = self.verdict or verdict
        if child := self.child:
            child.process.kill()

    def run(self) -> None:
        try:
            outcome = self.settle()
            seconds = round(time.monotonic() - self.started, 3)
            told = facts(job=self.job.id, attempt=self.job.attempts, outcome=outcome, seconds=seconds)
            log.info("Attempt ended", extra=told)
        except Exception:
            log.exception("A job could not be ended; it runs again after its lease", extra=facts(job=self.job.id))
        self.over = True
        self.store.news.set()

    def settle(self) -> str:
        try:
            handler = handler_for(self.job.kind)
            with self.store.presence.scratch() as scratch:
                outcome = self.compute(self.patiently(partial(handler.gather, self.services, self.job)), scratch)
                self.patiently(partial(handler.commit, self.services, self.job, outcome))
        except LeaseLost:
            return "cancelled or taken over"
        except Requeue as requeue:
            with self.store.write() as tx:
                queue.put_back(tx, self.job, **requeue.changes)
            return f"queued again: {requeue}"
        except FitserveError as error:
            return self.fail(error.code, error.detail)
        except Exception:
            log.exception("A job failed", extra=facts(job=self.job.id))
            return self.fail("internal_error", "The job could not be run or stored. The service's log has the cause.")
        self.store.sweep()
        return "succeeded"

    def fail(self, code: str, detail: str) -> str:
        with self.store.write() as tx:
            queue.end(tx, self.job, "failed", error={"code": code, "detail": detail})
        return f"failed: {code}"

    def patiently(self, step: Callable[[], Result]) -> Result:
        """Wait out an outage of the database or the storage, for as long as the job may take."""
        pause = TICK_S
        while True:
            try:
                return step()
            except Unavailable:
                if time.monotonic() - self.started > self.job.timeout_s:
                    raise
                log.warning("A job waits for its database or storage", exc_info=True, extra=facts(job=self.job.id))
            resume, pause = time.monotonic() + pause, min(2 * pause, LONGEST_PAUSE_S)
            while time.monotonic() < resume:
                time.sleep(TICK_S)
                if self.verdict:
                    raise self.verdict
            self.check_in()

    def compute(self, given: Any, scratch: Path) -> Any:
        try:
            with child_process(run_job, self.job.kind, given, scratch, self.services.settings, self.share()) as child:
                self.child, self.started = child, time.monotonic()
                return self.watch(child)
        except (ConnectionError, EOFError) as error:
            raise self.crash() from error
        finally:
            self.child = None

    def watch(self, child: Child) -> Any:
        while True:
            word, content = child.hear(TICK_S)
            if word == "done":
                return content
            if self.verdict:
                raise self.verdict
            if word == "failed":
                raise JobFailed(content.detail, content.code)
            if word == "crashed":
                raise self.crash()
            if word == "cut off":
                raise Requeue("its cluster or storage went away")
            if word == "progress":
                self.advance(*content)
            if time.monotonic() - self.ticked >= TICK_S:
                self.tick(child)

    def crash(self) -> Exception:
        if self.job.crashes + 1 < MOST_CRASHES:
            return Requeue("its process died", crashes=self.job.crashes + 1)
        return JobFailed(f"The job killed its process {MOST_CRASHES} times.", "crashed")

    def advance(self, fraction: float, stage: str) -> None:
        fraction = min(max(fraction, self.progress.fraction), 0.99)
        eta_s = (time.monotonic() - self.started) * (1 - fraction) / fraction if fraction else None
        self.progress = Progress(fraction=round(fraction, 3), stage=stage, eta_s=eta_s and round(eta_s, 1))

    def tick(self, child: Child) -> None:
        self.ticked = time.monotonic()
        if self.ticked - self.started > self.job.timeout_s:
            raise JobFailed(f"The job was stopped after {self.job.timeout_s:g} s, its `timeout_s`.", "timeout")
        self.check_in()
        with suppress(OSError):
            child.pipe.send(self.share())

    def check_in(self) -> None:
        """Record new progress, and notice if the job has been cancelled or given to another worker."""
        with suppress(*OUTAGES):
            if self.progress != self.recorded:
                with self.store.write() as tx:
                    held = queue.advance(tx, self.job, self.progress)
                self.recorded = self.progress
            else:
                with self.store.read() as tx:
                    held = queue.holds(tx, self.job)
            if not held:
                raise LeaseLost
