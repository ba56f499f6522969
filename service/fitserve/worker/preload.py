"""Imported once by the fork server, so that no job waits for a library. Nothing here may start a thread pool."""

import ctypes
import gc
import multiprocessing.popen_fork  # noqa: F401
import platform
import warnings

import pyarrow.pandas_compat  # noqa: F401

from fitserve import catalogue
from fitserve.discovery import discover
from fitserve.learning.estimators import library_class
from fitserve.serving.package import requirements
from fitserve.worker import child, local  # noqa: F401
from fitserve.worker.rehearsal import rehearse

for package in "tasks", "estimators", "shortcuts", "findings", "checks":
    discover(f"fitserve.learning.{package}", "__name__")
discover("fitserve.serving.attachments", "attach")
discover("fitserve.worker.handlers", "HANDLER")
for entry in catalogue.entries():
    for path in filter(None, entry.classes.values()):
        library_class(path)
requirements()
rehearse()
local.thread_pools()
warnings.resetwarnings()
if platform.libc_ver()[0] == "glibc":
    # Keep freed arrays for the next fold: fresh pages from the kernel cost more than the arithmetic on them.
    M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**27)
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**25)
gc.freeze()
