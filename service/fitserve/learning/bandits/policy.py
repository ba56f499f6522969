"""A stored bandit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitserve.errors import InvalidTable
from fitserve.learning.bandits.log import Log, complete
from fitserve.learning.bandits.rewards import Rewards
from fitserve.learning.bandits.value import Replay
from fitserve.learning.data import as_pandas
from fitserve.learning.folds import reason
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Scores
from fitserve.schemas.models import ModelInfo


def logged_columns(info: ModelInfo) -> list[Feature]:
    """The action, and the propensity where the log has one."""
    return [Feature.model_validate(column) for column in info.details["logged_columns"]]


@dataclass(frozen=True)
class Policy:
    info: ModelInfo
    artifact: dict[str, Any]
    """`preprocessing`, a pipeline or None; `actions`; and `rewards`, the fields of `Rewards`."""

    @property
    def rewards(self) -> Rewards:
        return Rewards(**self.artifact["rewards"])

    def context(self, frame: pl.DataFrame) -> Any:
        if not self.info.features or frame.is_empty():
            return np.empty((frame.height, 0))
        rows = as_pandas(pl.DataFrame([frame[feature.name] for feature in self.info.features]))
        return self.artifact["preprocessing"].transform(rows)

    def expected(self, frame: pl.DataFrame) -> np.ndarray:
        try:
            return self.rewards.expected(self.context(frame))
        except ValueError as error:
            raise InvalidTable(f"The bandit cannot take these rows: {reason(error)}") from error

    def score(self, frame: pl.DataFrame) -> Scores:
        spec = self.info.spec
        frame = frame[complete(frame, spec)]
        log = Log.of(frame, spec, self.info.features, self.artifact["actions"])
        return Replay.of(
            log, np.arange(frame.height), self.rewards, self.expected(frame), spec.exploration or 0
        ).scores(log)
