"""Imported once by the fork server, so that no job waits for a library. Nothing here may start a thread pool."""

import gc
import multiprocessing.popen_fork  # noqa: F401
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
gc.freeze()
