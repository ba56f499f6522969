"""Background jobs."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from fitserve.schemas.common import Paging, example

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class Progress(BaseModel):
    fraction: float = 0.0
    stage: str = "queued"
    eta_s: float | None = Field(None, description="Seconds left, once that can be estimated.")


class JobError(BaseModel):
    code: str = Field(description="Such as `fit_failed`, `timeout`, `out_of_memory` or `crashed`.")
    detail: str


class Job(BaseModel):
    model_config = example(
        {
            "id": "5f0c6f1e0a7d4c0f9b1d2e3a4b5c6d7e",
            "kind": "train",
            "name": "wine",
            "state": "succeeded",
            "progress": {"fraction": 1.0, "stage": "done", "eta_s": 0},
            "model": "wine:1",
            "attempts": 1,
            "created_at": "2027-01-02T10:00:00Z",
            "started_at": "2027-01-02T10:00:00Z",
            "ended_at": "2027-01-02T10:00:01Z",
        }
    )
    id: str
    kind: str
    name: str = Field(description="The name of the model that the job makes or studies.")
    state: State
    progress: Progress
    model: str | None = None
    result: dict[str, Any] | None = None
    error: JobError | None = None
    attempts: int
    created_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.state not in UNFINISHED


class JobPaging(Paging):
    state: State | None = None
