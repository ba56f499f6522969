"""The seam between what is fitted and where it runs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Light(list[Item]):
    """Items that are probably not worth another process. A runner may try them in the job's own."""


class Runner(Protocol):
    @property
    def cores(self) -> int:
        """How many one-thread tasks may run at once just now."""

    @property
    def memory_bytes(self) -> int:
        """What the whole job may use."""

    @property
    def started(self) -> float:
        """When the job started, by `time.time()`."""

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result]]:
        """Run `task(shared, item)` in other processes, and yield each result as it arrives.

        An item is drawn only when a process is free for it, so a generator can plan from the results so far.
        `task` is a module-level function; it may not use polars, whose threads do not survive a fork.
        """

    def report(self, fraction: float, stage: str) -> None:
        """Say how far the job has come."""
