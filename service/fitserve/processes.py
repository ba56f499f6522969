"""Several forked processes that start, stop and die as one service."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing import get_context
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

Role = Callable[[], None]
STOP_SIGNALS = signal.SIGTERM, signal.SIGINT
WATCH_S, RESTART_S = 0.2, 0.5
log = logging.getLogger(__name__)


def die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(WATCH_S)
    os._exit(1)


def play(role: Role, parent: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    threading.Thread(target=die_with, args=(parent,), daemon=True).start()
    role()


def start(role: Role) -> BaseProcess:
    process = get_context("fork").Process(target=play, args=(role, os.getpid()))
    # Held back, so that the child does not meet one with its parent's handler.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    process.start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    return process


def supervise(roles: Sequence[Role], ended: Callable[[int], None]) -> None:
    """Run each role in a process until told to stop. The caller has no threads, so forking is safe at any time.

    A process that is killed or stopped is replaced. One that gives up, such as on a database that it cannot use, ends
    the service. `ended` is told the id of each that is gone.
    """
    stopping: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.append(0))
    processes = {start(role): role for role in roles}
    while not stopping:
        wait([process.sentinel for process in processes], WATCH_S)
        for process in [process for process in processes if process.exitcode is not None]:
            role, code = processes.pop(process), int(process.exitcode or 0)
            ended(int(process.pid or 0))
            if code > 0:
                stopping.append(code)
            time.sleep(RESTART_S)
            if not stopping:
                log.warning("Process %s ended with status %s; starting another", process.pid, code)
                processes[start(role)] = role
    for process in processes:
        process.terminate()
    for process in processes:
        process.join()
    if any(stopping):
        sys.exit(max(stopping))
