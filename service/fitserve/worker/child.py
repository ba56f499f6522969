"""A job's own process. It leads a process group, so that one signal stops all of its work."""

import logging
import os
import signal
import threading
import warnings
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from fitserve.errors import FitserveError
from fitserve.learning.folds import reason
from fitserve.schemas.jobs import JobError
from fitserve.settings import Settings
from fitserve.worker.handlers import handler_for
from fitserve.worker.local import LocalRunner

NICENESS = 10
log = logging.getLogger(__name__)


def follow(worker: Connection, runner: LocalRunner) -> None:
    """Take each new share of the cores from the worker, and die when it does."""
    with suppress(EOFError, OSError):
        while True:
            runner.cores = worker.recv()
    os.killpg(0, signal.SIGKILL)


def run_job(worker: Connection, kind: str, given: Any, scratch: Path, settings: Settings, cores: int) -> None:
    """Tells the worker of its `progress`, and then that it is `done`, has `failed` or has `crashed`."""
    os.setpgid(0, 0)
    os.nice(NICENESS)
    warnings.simplefilter("ignore")
    runner = LocalRunner(settings.cores, settings.job_memory_bytes, lambda *step: worker.send(("progress", step)))
    runner.cores = cores
    threading.Thread(target=follow, args=(worker, runner), daemon=True).start()
    try:
        worker.send(("done", handler_for(kind).run(given, runner, scratch)))
    except BrokenExecutor:
        worker.send(("crashed", None))
    except FitserveError as error:
        worker.send(("failed", JobError(code=error.code, detail=error.detail)))
    except MemoryError:
        worker.send(("failed", JobError(code="out_of_memory", detail="The job asked for more memory than there is.")))
    except Exception as error:
        log.exception("A %s job failed", kind)
        worker.send(("failed", JobError(code="fit_failed", detail=reason(error))))
