"""Runs a job's tasks in forks of the job's process, which share its arrays without copying them."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import cache
from itertools import count, islice
from typing import Any

from threadpoolctl import ThreadpoolController

from fitserve.learning.runner import Item, Light, Result, Shared

WORTH_FORKING_S = 0.15
"""Below this much work, starting processes and copying the pages that they touch costs more than it saves."""
inherited: dict[str, Any] = {}


@cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def begin(task: Callable[[Any, Any], Any], shared: Any, threads: int) -> None:
    inherited.update(task=task, shared=shared)
    if threads > 1:
        thread_pools().limit(limits=threads)


def perform(item: Any) -> Any:
    return inherited["task"](inherited["shared"], item)


class LocalRunner:
    def __init__(self, cores: int, memory_bytes: int, report: Callable[[float, str], None]) -> None:
        self.most_cores, self.memory_bytes, self.started = cores, memory_bytes, time.time()
        self.cores = cores
        """The worker lowers this while other jobs run."""
        self.send = report

    def report(self, fraction: float, stage: str) -> None:
        self.send(fraction, stage)

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result]]:
        if isinstance(items, Light):
            items, started = Light(items), time.perf_counter()
            for done in count(1):
                if not items:
                    return
                item = items.pop(0)
                yield item, task(shared, item)
                if (time.perf_counter() - started) / done * len(items) > WORTH_FORKING_S:
                    break
        yield from self.map_in_forks(task, shared, items, threads)

    def map_in_forks(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], threads: int
    ) -> Iterator[tuple[Item, Result]]:
        most = len(items) if isinstance(items, Sized) else self.most_cores
        processes, waiting = max(1, min(most, self.most_cores // threads)), iter(items)
        running: dict[Future[Result], Item] = {}
        others = set(multiprocessing.active_children())
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), begin, (task, shared, threads))
        try:
            while True:
                free = max(1, min(processes, self.cores // threads)) - len(running)
                running |= {pool.submit(perform, item): item for item in islice(waiting, max(0, free))}
                if not running:
                    return
                for future in wait(running, 0.5, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            for process in set(multiprocessing.active_children()) - others if running else ():
                process.kill()
            pool.shutdown()
