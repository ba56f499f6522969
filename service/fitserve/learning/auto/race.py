"""Running candidates on the folds for as long as there is time left over from the refit."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from fitserve.learning.auto.attempts import Attempt, Bench, Candidate, Outcome, run_attempt
from fitserve.learning.auto.costs import Costs
from fitserve.learning.auto.losses import Judge
from fitserve.learning.auto.portfolio import Portfolio
from fitserve.learning.auto.standings import Entrant, Team, settle, vote
from fitserve.learning.runner import Runner

# By whether the table is large: the most of the budget that one candidate may take, and the number of candidates
# after which time is kept for polishing the refit.
SHARES, ENOUGH = {False: 0.16, True: 0.25}, {False: 6, True: 3}
POLISH_KEPT = 2.0
# To finish its folds, a candidate may take this share of the most that the refit gets.
BORROWED = 0.2
# Until a kind has been timed, a unit of its `work` is supposed to take this long.
SECONDS_A_UNIT = 2e-11
# What each fold of the first candidate gets, however short the budget.
LEAST_SECONDS = 0.1
OUT_OF_TIME = "There was no time left for all of its folds."


@dataclass
class Lane:
    """A candidate's progress."""

    candidate: Candidate
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    entrant: Entrant | None = None

    @property
    def error(self) -> str | None:
        return next((outcome.error for outcome in self.outcomes.values() if outcome.error), None)

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes.values())


@dataclass
class Race:
    portfolio: Portfolio
    bench: Bench
    judge: Judge
    costs: Costs
    runner: Runner
    end: float
    """When the refit must be done."""
    most_for_refit: float
    lanes: dict[str, Lane] = field(default_factory=dict)
    team: Team = field(default_factory=Team)

    @property
    def entrants(self) -> list[Entrant]:
        return [lane.entrant for lane in self.lanes.values() if lane.entrant]

    def time_left(self) -> float:
        """Before the refit must begin. On a sample, more rows are worth more than more candidates."""
        polish = POLISH_KEPT if len(self.entrants) >= ENOUGH[self.portfolio.shape.large] else 1.0
        refit = self.costs.wall(self.team.entrants, None, polish)
        refit = self.most_for_refit if self.costs.rows > 3 * self.costs.fold_rows else min(refit, self.most_for_refit)
        return self.end - refit - time.time()

    def least_seconds(self, candidate: Candidate) -> float:
        """What a fold needs if the candidate is to be of any use, going by the others of its kind."""
        kin = [entrant for entrant in self.entrants if entrant.candidate.kind == candidate.kind]
        preparing = min((o.preparing for lane in self.lanes.values() for o in lane.outcomes.values()), default=0)
        if not candidate.work:
            return max(1.5 * preparing, min((0.4 * entrant.seconds for entrant in kin), default=0.01))
        if kin:
            return candidate.work * kin[-1].seconds / kin[-1].candidate.work
        return preparing + candidate.work * SECONDS_A_UNIT

    def attempts(self, candidates: Iterator[Candidate]) -> Iterator[Attempt]:
        folds, most = len(self.bench.splits), SHARES[self.portfolio.shape.large] * (self.end - time.time())
        for candidate in candidates:
            # The first candidate that works runs whatever the time, so that there is always a model.
            needed = all(lane.error for lane in self.lanes.values())
            if not needed and self.time_left() <= 0:
                return
            # Its own refit, and the attempts that are still running, count as two more folds.
            seconds = min(most / folds, self.time_left() / (folds + 2)) * min(self.runner.cores, folds)
            if not needed and seconds < self.least_seconds(candidate):
                continue
            seconds = max(seconds, LEAST_SECONDS) if needed else seconds
            lane = self.lanes[candidate.name] = Lane(candidate)
            for fold in range(folds):
                usual = lane.seconds / len(lane.outcomes) if lane.outcomes else 0
                late = usual * (folds - fold) / self.runner.cores > self.time_left() + BORROWED * self.most_for_refit
                if lane.error or (late and not needed):
                    break
                yield Attempt(candidate, fold, seconds)

    def run(self, report: Callable[[], None]) -> None:
        candidates = self.portfolio.candidates(lambda: self.team)
        for attempt, outcome in self.runner.map(run_attempt, self.bench, self.attempts(candidates)):
            lane = self.lanes[attempt.candidate.name]
            lane.outcomes[attempt.fold] = outcome
            if len(lane.outcomes) == len(self.bench.splits) and not lane.error:
                outcomes = [outcome for _, outcome in sorted(lane.outcomes.items())]
                lane.entrant = settle(lane.candidate, outcomes, self.judge)
                self.team = vote(self.entrants, self.judge)
                for finished in outcomes:
                    finished.said.clear()
            report()
