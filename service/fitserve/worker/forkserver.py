"""Starts the process that jobs are forked from. This module is light, so that it can be started early."""

import multiprocessing
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")


def start_forkserver() -> None:
    CONTEXT.set_forkserver_preload(["fitserve.worker.preload"])
    forkserver.ensure_running()
