"""The statistics behind checks, findings, comparisons and analyses."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import numpy as np

from fitserve.learning.study import Run
from fitserve.learning.task import Trained

Result = TypeVar("Result")
log = logging.getLogger(__name__)


def advisory(look: Callable[[Run, Trained], Result]) -> Callable[[Run, Trained], Result | None]:
    """For a check or finding: a model that took an hour to fit is not lost because a remark on it failed."""

    @wraps(look)
    def guarded(run: Run, trained: Trained) -> Result | None:
        try:
            with np.errstate(all="ignore"):
                return look(run, trained)
        except Exception:
            log.exception("%s was left out of a model's evaluation", look.__module__)
            return None

    return guarded
