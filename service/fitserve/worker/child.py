"""A job's own process."""

import logging
import os
import signal
import tempfile
import threading
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from fitserve.errors import FitserveError, Unavailable, noticing_full_disk
from fitserve.learning.folds import reason
from fitserve.learning.runner import Runner
from fitserve.logs import configure_logging
from fitserve.schemas.jobs import JobError
from fitserve.settings import Settings
from fitserve.worker.handlers import handler_for
from fitserve.worker.local import LocalRunner
from fitserve.worker.processes import out_of_memory

log = logging.getLogger(__name__)


def follow(worker: Connection, runner: LocalRunner) -> None:
    """Take each new share of the cores from the worker, and die when it does."""
    with suppress(EOFError, OSError):
        while True:
            runner.cores = worker.recv()
    os.killpg(0, signal.SIGKILL)


def open_runner(worker: Connection, settings: Settings, cores: int) -> Runner:
    local = LocalRunner(settings.cores, settings.job_memory_bytes, lambda *step: worker.send(("progress", step)))
    local.cores = cores
    threading.Thread(target=follow, args=(worker, local), daemon=True).start()
    if not settings.dask_scheduler:
        return local
    from fitserve.worker.cluster import ClusterRunner

    return ClusterRunner(settings.dask_scheduler, settings.job_memory_bytes, local.report)


def run_job(worker: Connection, kind: str, given: Any, scratch: Path, settings: Settings, cores: int) -> None:
    """Tells the worker of its `progress`, and then that it is `done`, has `failed` or `crashed`, or is `cut off`."""
    configure_logging(settings)
    tempfile.tempdir = str(scratch)
    try:
        with noticing_full_disk():
            worker.send(("done", handler_for(kind).run(given, open_runner(worker, settings, cores), scratch)))
    except BrokenExecutor:
        worker.send(("crashed", None))
    except Unavailable:
        log.warning("A %s job lost its cluster or its storage", kind, exc_info=True)
        worker.send(("cut off", None))
    except (FitserveError, MemoryError) as raised:
        known = raised if isinstance(raised, FitserveError) else out_of_memory(settings.job_memory_bytes)
        worker.send(("failed", JobError(code=known.code, detail=known.detail)))
    except Exception as error:
        log.exception("A %s job failed", kind)
        worker.send(("failed", JobError(code="fit_failed", detail=reason(error))))
