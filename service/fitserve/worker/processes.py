"""Children that lead a process group, so that all of their work can be measured and stopped together."""

import fcntl
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import psutil

from fitserve.errors import JobFailed
from fitserve.settings import MIB
from fitserve.worker.forkserver import CONTEXT

NICENESS = 10
OOM_SCORE = Path("/proc/self/oom_score_adj")


def lead(lifeline: Connection, target: Callable[..., None], *arguments: Any) -> None:
    os.setpgid(0, 0)
    os.nice(NICENESS)
    warnings.simplefilter("ignore")
    # The kernel signals the whole group when the lifeline's other end closes, whatever the group is computing.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(OSError):
        OOM_SCORE.write_text("1000")
    if not lifeline.poll():
        target(*arguments)


@dataclass(frozen=True)
class Child:
    process: BaseProcess
    pipe: Connection

    def hear(self, seconds: float) -> tuple[str, Any]:
        """The child's next message; `silent` if it has none yet, and `crashed` if it died without one."""
        ready = wait([self.pipe, self.process.sentinel], seconds)
        with suppress(EOFError, OSError):
            if self.pipe in ready:
                return self.pipe.recv()
        return "crashed" if ready else "silent", None

    def memory_bytes(self, exact: bool) -> int:
        """Of its whole group. The quick count takes pages that forks share once for each, so it is never too low."""
        total = 0
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getpgid(pid) == self.process.pid:
                    member = psutil.Process(pid)
                    used = member.memory_full_info() if exact else member.memory_info()
                    total += getattr(used, "pss", used.rss)
        return total


@contextmanager
def child_process(target: Callable[..., None], *arguments: Any) -> Iterator[Child]:
    """Runs `target(pipe, *arguments)`. It and all that it starts die with the block, or with this process."""
    (ours, theirs), (lifeline, held) = CONTEXT.Pipe(), CONTEXT.Pipe(duplex=False)
    process = CONTEXT.Process(target=lead, args=(lifeline, target, theirs, *arguments))
    with ours, held:
        with theirs, lifeline:
            process.start()
        try:
            yield Child(process, ours)
        finally:
            process.kill()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # type: ignore[arg-type]
            process.join(5)


def out_of_memory(limit_bytes: int) -> JobFailed:
    return JobFailed(
        f"The job needed more than its {limit_bytes / MIB:,.0f} MiB of memory. "
        "Ask for a smaller model, use fewer rows or columns, or raise FITSERVE_JOB_MEMORY_BYTES.",
        "out_of_memory",
    )
