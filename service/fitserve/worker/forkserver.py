"""Starts the process that jobs are forked from. This module is light, so that it can be started early."""

import multiprocessing
import os
import shutil
from functools import cache
from multiprocessing import forkserver, util
from pathlib import Path

CONTEXT = multiprocessing.get_context("forkserver")
MARK = "fitserve"


@cache
def start_forkserver(*also: str) -> None:
    # Each child runs the program's main script again, which costs nothing once the script's imports are loaded.
    modules = ["fitserve.worker.preload", "fitserve.cli", *also]
    if os.environ.get("FITSERVE_DASK_SCHEDULER"):
        modules.append("fitserve.worker.cluster")
    CONTEXT.set_forkserver_preload(modules)
    forkserver.ensure_running()
    take_over_socket_folders(Path(util.get_temp_dir()))


def take_over_socket_folders(ours: Path) -> None:
    """Hold this fork server's temporary folder, and delete those that killed services left behind."""
    from fitserve.store.presence import is_abandoned, lock

    lock(ours)
    (ours / MARK).touch()
    for mark in ours.parent.glob(f"pymp-*/{MARK}"):
        if is_abandoned(mark.parent):
            shutil.rmtree(mark.parent, ignore_errors=True)
