"""Showing a job's progress."""

import sys
from collections.abc import Callable

from fitserve.schemas.jobs import Job

Watcher = Callable[[Job], None]
BAR_WIDTH, LINE_WIDTH = 24, 72


def draw_bar(job: Job) -> None:
    progress = job.progress
    bar = ("#" * round(progress.fraction * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
    left = f", about {progress.eta_s:.0f} s left" if progress.eta_s and progress.eta_s >= 1 else ""
    line = "" if job.ended else f"[{bar}] {progress.fraction:4.0%} {progress.stage}{left}"
    print(f"\r{line:{LINE_WIDTH}.{LINE_WIDTH}}", end="\r", file=sys.stderr, flush=True)


def watcher_for(progress: Watcher | bool | None) -> Watcher | None:
    """By default there is a bar where a person is looking: on a terminal or in a notebook."""
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    return progress if callable(progress) else draw_bar if progress else None
