"""The task that a runner hands out while `auto` chooses: one candidate on one fold, against the clock."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.losses import Judge
from fitserve.learning.auto.stages import PENALTIES, STAGED, STAGERS
from fitserve.learning.baseline import constant_output
from fitserve.learning.context import Fit
from fitserve.learning.data import Problem, Truth
from fitserve.learning.estimators.blend import member_fit
from fitserve.learning.estimators.chains import through
from fitserve.learning.folds import attempt as guarded
from fitserve.learning.preparation import prepare, takes_sparse
from fitserve.learning.splits import Split

# A growing model stops after this many stages without a new best, which is about twice its best size.
PATIENCE = 3
# One whose last two stages gained less than this goes on only within the first part of its time.
LEAST_GAIN, SHARE_WHILE_FLAT = 0.004, 0.5
MOST_BYTES_KEPT = 2**27


@dataclass(frozen=True)
class Candidate:
    name: str
    member: Params
    """A blend's member, as yet without its calibration and weight."""
    values: tuple[float, ...]
    """The penalties or sizes to try, in turn."""
    work: float = 0.0
    """A rough count of the arithmetic in one fold's first stage, for a kind that cannot stop in the middle of it."""

    @property
    def kind(self) -> str:
        return self.member["estimator"]["kind"]

    @property
    def grows(self) -> bool:
        return self.kind in STAGED

    def at(self, value: float) -> Params:
        """The member with this penalty or size."""
        setting = {STAGED[self.kind]: max(1, round(value))} if self.grows else {PENALTIES[self.kind]: float(value)}
        return self.member | {"estimator": {"kind": self.kind, "params": self.member["estimator"]["params"] | setting}}


def size_of(matrix: Any) -> int:
    return matrix.nbytes if isinstance(matrix, np.ndarray) else 12 * matrix.nnz


def said_by_baseline(truth: Truth, count: int) -> np.ndarray:
    output = constant_output(truth, count)
    return output.values[:, None] if output.proba is None else output.proba


@dataclass
class Bench:
    """What every attempt shares. Each process keeps the matrices that it prepared last, for the next candidate."""

    problem: Problem
    splits: list[Split]
    metric: str
    prepared: dict[bytes, tuple[int, Any]] = field(default_factory=dict)

    def matrices(self, member: Params, fold: int, fit: Fit) -> tuple[Any, Any, tuple[int, ...], float]:
        """The training and test matrices, which columns are categories, and the seconds that all this took."""
        facts = member["preprocessing"], takes_sparse(member, fit.problem.task), member.get("log_target")
        key = orjson.dumps([facts, member["max_rows"], fold])
        if key not in self.prepared:
            started = time.time()
            preparation, matrix = prepare(member, fit)
            test = preparation.transform(fit.problem.columns, self.splits[fold].test)
            size = size_of(matrix)
            while self.prepared and size + sum(held for held, _ in self.prepared.values()) > MOST_BYTES_KEPT:
                del self.prepared[next(iter(self.prepared))]
            self.prepared[key] = size, (matrix, test, preparation.categorical(), time.time() - started)
        return self.prepared[key][1]


@dataclass(frozen=True)
class Attempt:
    candidate: Candidate
    fold: int
    seconds: float
    """No stage but the first is begun that is likely to end later than this."""


@dataclass
class Outcome:
    said: list[np.ndarray] = field(default_factory=list)
    """For each stage reached, a column of numbers or a share for each class."""
    times: list[float] = field(default_factory=list)
    """The seconds that fitting had taken by each stage."""
    preparing: float = 0.0
    row_bytes: float = 0.0
    """The size of a prepared row."""
    seconds: float = 0.0
    error: str | None = None


def next_stage_seconds(candidate: Candidate, times: list[float]) -> float:
    """How long the next stage will take, going by the last one."""
    done, sizes = len(times), (0, *candidate.values)
    last = times[-1] - (times[-2] if done > 1 else 0)
    if not candidate.grows:
        return last
    return last * (sizes[done + 1] - sizes[done]) / (sizes[done] - sizes[done - 1])


def advance(bench: Bench, attempt: Attempt, outcome: Outcome) -> None:
    candidate, split, deadline = attempt.candidate, bench.splits[attempt.fold], time.time() + attempt.seconds
    fit, back = member_fit(candidate.member, Fit(bench.problem, split.training()))
    truth = bench.problem.take(fit.rows)
    if not np.ptp(truth.y):
        outcome.said = [said_by_baseline(truth, len(split.test))] * len(candidate.values)
        outcome.times = [0.0] * len(candidate.values)
        return
    matrix, test, categorical, outcome.preparing = bench.matrices(candidate.member, attempt.fold, fit)
    outcome.row_bytes = size_of(matrix) / len(fit.rows)
    judge, losses, started = Judge.of(bench.problem.take(split.test), bench.metric), [], time.time()
    fit = Fit(fit.problem, fit.rows, categorical=categorical)
    for _, said in STAGERS[candidate.kind](candidate.member["estimator"], candidate.values, matrix, test, fit):
        outcome.said.append(through(back, said))
        outcome.times.append(time.time() - started)
        if not np.isfinite(outcome.said[-1]).all():
            raise ValueError("It predicted values that are not finite.")
        losses.append(judge.loss(outcome.said[-1]))
        if len(losses) == len(candidate.values) or (candidate.grows and np.argmin(losses) < len(losses) - PATIENCE):
            return
        flat = candidate.grows and len(losses) > 2 and losses[-1] > (1 - LEAST_GAIN) * losses[-3]
        # Having paid for setting up, a growing model gets as long again to grow.
        deadline = max(deadline, started + 2 * outcome.times[0]) if candidate.grows else deadline
        spare = attempt.seconds * (1 - SHARE_WHILE_FLAT) if flat else 0
        if time.time() + next_stage_seconds(candidate, outcome.times) > deadline - spare:
            return


def run_attempt(bench: Bench, attempt: Attempt) -> Outcome:
    outcome = Outcome()
    with guarded() as guard:
        advance(bench, attempt, outcome)
    outcome.seconds, outcome.error = guard.seconds, guard.error
    return outcome
