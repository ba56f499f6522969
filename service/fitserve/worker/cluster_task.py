"""What a Dask worker does with one task: it runs it in a child, since Dask cannot stop a thread."""

import multiprocessing
import os
import time
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection

import cloudpickle
from distributed import Reschedule, Worker, get_worker, secede

from fitserve.errors import JobFailed, listing
from fitserve.serving.package import requirements
from fitserve.worker.forkserver import start_forkserver
from fitserve.worker.local import thread_pools
from fitserve.worker.processes import child_process, out_of_memory

TICK_S = 0.1
SHORT_S = 2


@dataclass(frozen=True)
class Terms:
    threads: int
    memory_bytes: int
    requirements: list[str]


def compute(parent: Connection, threads: int) -> None:
    task, shared = cloudpickle.loads(parent.recv_bytes())
    item = cloudpickle.loads(parent.recv_bytes())
    if threads > 1:
        thread_pools().limit(limits=threads)
    try:
        parent.send(("done", cloudpickle.dumps(task(shared, item))))
    except Exception as error:
        parent.send(failure(error))


def failure(error: Exception) -> tuple[str, bytes]:
    return "failed", cloudpickle.dumps(error)


def perform(work: bytes, item: bytes, terms: Terms) -> tuple[str, bytes | None]:
    """`done` with the result, `failed` with the exception, or `crashed`."""
    if lacking := sorted(set(terms.requirements) - set(requirements())):
        return failure(JobFailed(f"A Dask worker lacks {listing(lacking)}, which the service runs.", "cluster_differs"))
    prepare()
    worker, started, seceded = get_worker(), time.monotonic(), False
    state = worker.state.tasks[worker.get_current_task()]
    try:
        with child_process(compute, min(terms.threads, worker.state.nthreads)) as child:
            child.pipe.send_bytes(work)
            child.pipe.send_bytes(item)
            while (heard := child.hear(TICK_S))[0] == "silent":
                if state.state == "cancelled":
                    # Should the scheduler want the task again at this instant, Dask runs it afresh.
                    raise Reschedule
                if all(child.memory_bytes(exact) > terms.memory_bytes for exact in (False, True)):
                    return failure(out_of_memory(terms.memory_bytes))
                if not seceded and time.monotonic() - started > SHORT_S:
                    # The slot is free again, so other jobs' tasks do not wait for a long one.
                    secede()
                    seceded = True
            return heard
    except (ConnectionError, EOFError):
        return "crashed", None


@cache
def prepare() -> None:
    """Runs once in each Dask worker, on its first task or from `--preload`."""
    # A nanny's worker is a daemon, which may have no children. Ours die with it.
    multiprocessing.current_process().daemon = False
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # Tasks of several jobs may share a core, where spinning threads would starve each other.
    os.environ["OMP_WAIT_POLICY"] = "passive"
    start_forkserver("dask.__main__", __name__)


def dask_setup(worker: Worker) -> None:
    prepare()
