"""One attempt at one job: its process, its lease and its end."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from fitserve.errors import FitserveError, JobFailed, Unavailable
from fitserve.jobs import LeaseLost
from fitserve.schemas.jobs import Progress
from fitserve.services import Services
from fitserve.store import Record
from fitserve.store import jobs as queue
from fitserve.worker.child import run_job
from fitserve.worker.forkserver import CONTEXT
from fitserve.worker.handlers import handler_for

MOST_CRASHES = 3
TICK_S = 0.2
log = logging.getLogger(__name__)


class Crashed(Exception):
    """The job's process died without a word."""


class Stopping(Exception):
    """The worker is shutting down."""


class Attempt:
    def __init__(self, services: Services, job: Record, stopping: threading.Event, share: Callable[[], int]) -> None:
        self.services, self.job, self.stopping, self.share = services, job, stopping, share
        self.started = self.renewed = self.ticked = time.monotonic()
        self.progress = self.recorded = Progress(stage="starting")

    def __call__(self) -> None:
        try:
            self.settle()
        except Exception:
            log.exception("Job %s could not be ended; it will run again when its lease is over", self.job.id)

    def settle(self) -> None:
        store, handler = self.services.store, handler_for(self.job.kind)
        try:
            with store.presence.scratch() as scratch:
                outcome = self.run(handler.gather(self.services, self.job), scratch)
                handler.commit(self.services, self.job, outcome)
        except LeaseLost:
            return
        except (Stopping, Unavailable):
            self.put_back(crashed=False)
        except Crashed:
            if self.job.crashes + 1 < MOST_CRASHES:
                self.put_back(crashed=True)
            else:
                self.fail("crashed", f"The job killed its process {MOST_CRASHES} times.")
        except FitserveError as error:
            self.fail(error.code, error.detail)
        except Exception:
            log.exception("Job %s failed", self.job.id)
            self.fail("internal_error", "The job could not be run or stored. The service's log has the cause.")

    def put_back(self, crashed: bool) -> None:
        with self.services.store.write() as tx:
            queue.put_back(tx, self.job, crashed)

    def fail(self, code: str, detail: str) -> None:
        with self.services.store.write() as tx:
            queue.end(tx, self.job, "failed", error={"code": code, "detail": detail})

    def run(self, given: Any, scratch: Path) -> Any:
        ours, theirs = CONTEXT.Pipe()
        arguments = theirs, self.job.kind, given, scratch, self.services.settings, self.share()
        process = CONTEXT.Process(target=run_job, args=arguments)
        with ours:
            with theirs:
                process.start()
            self.started = time.monotonic()
            try:
                return self.watch(ours, process)
            finally:
                process.kill()
                with suppress(ProcessLookupError):
                    os.killpg(int(process.pid or 0), signal.SIGKILL)

    def watch(self, child: Connection, process: BaseProcess) -> Any:
        content: Any
        while True:
            ready = wait([child, process.sentinel], TICK_S)
            if self.stopping.is_set():
                raise Stopping
            try:
                word, content = child.recv() if child in ready else ("crashed" if ready else "tick", None)
                if word == "progress":
                    self.advance(*content)
                if word in ("progress", "tick") and time.monotonic() - self.ticked >= TICK_S:
                    self.tick()
                    with suppress(OSError):
                        child.send(self.share())
            except (EOFError, ConnectionError):
                word = "crashed"
            if word == "done":
                return content
            if word == "failed":
                raise JobFailed(content.detail, content.code)
            if word == "crashed":
                raise Crashed

    def advance(self, fraction: float, stage: str) -> None:
        fraction = min(max(fraction, self.progress.fraction), 0.99)
        eta_s = (time.monotonic() - self.started) * (1 - fraction) / fraction if fraction else None
        self.progress = Progress(fraction=round(fraction, 3), stage=stage, eta_s=eta_s and round(eta_s, 1))

    def tick(self) -> None:
        """Enforce the timeout, notice a cancellation, and renew the lease."""
        now = self.ticked = time.monotonic()
        if now - self.started > self.job.timeout_s:
            raise JobFailed(f"The job was stopped after {self.job.timeout_s:g} s, its `timeout_s`.", "timeout")
        store, lease_s = self.services.store, self.services.settings.lease_s
        with suppress(Unavailable):
            if self.progress != self.recorded or now - self.renewed > lease_s / 4:
                with store.write() as tx:
                    held = queue.renew(tx, self.job, lease_s, self.progress)
                self.renewed, self.recorded = now, self.progress
            else:
                with store.read() as tx:
                    held = queue.holds(tx, self.job)
            if not held:
                raise LeaseLost
