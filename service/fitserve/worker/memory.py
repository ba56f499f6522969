"""Keeps one job, and all of a worker's jobs together, within the memory limit."""

from collections.abc import Sequence

from fitserve.worker.attempt import Attempt, Requeue
from fitserve.worker.processes import out_of_memory


def measure(attempts: Sequence[Attempt], exact: bool) -> dict[Attempt, int]:
    children = {attempt: attempt.child for attempt in attempts if not attempt.verdict}
    return {attempt: child.memory_bytes(exact) for attempt, child in children.items() if child}


def enforce(attempts: Sequence[Attempt], limit_bytes: int) -> int:
    """Stop what does not fit, and return the bytes that are left.

    A job that is too large by itself fails. Where jobs are too large only together, the oldest goes on, and the
    largest of the others return to the queue until there is room for twice what they had reached.
    """
    used = measure(attempts, exact=False)
    if sum(used.values()) > limit_bytes:
        used = measure(attempts, exact=True)
    for attempt in [attempt for attempt, size in used.items() if size > limit_bytes]:
        attempt.stop(out_of_memory(limit_bytes))
        del used[attempt]
    while sum(used.values()) > limit_bytes:
        _, *younger = sorted(used, key=lambda attempt: attempt.job.seq)
        largest = max(younger, key=used.__getitem__)
        need = 2 * max(used.pop(largest), largest.job.memory_bytes or 0)
        largest.stop(Requeue("other jobs need the memory", memory_bytes=min(need, limit_bytes)))
    return limit_bytes - sum(used.values())
