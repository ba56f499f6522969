"""One whole run of `auto` on some rows: plan, race, blend and refit."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.attempts import Bench
from fitserve.learning.auto.costs import Costs
from fitserve.learning.auto.deciding import Panel
from fitserve.learning.auto.losses import Judge
from fitserve.learning.auto.planning import Brief, plan
from fitserve.learning.auto.race import OUT_OF_TIME, Race
from fitserve.learning.auto.refitting import Ground, Refit, Refitted, run_refit
from fitserve.learning.auto.standings import Team
from fitserve.learning.context import Fit, Recipe
from fitserve.learning.data import Problem
from fitserve.learning.estimators.blend import Blend, Mixer
from fitserve.learning.folds import Fold, Trial, evenly, run_trial
from fitserve.learning.metrics import as_loss, measure
from fitserve.learning.runner import Runner
from fitserve.learning.scores import statistics
from fitserve.learning.splits import Split
from fitserve.learning.study import Choice
from fitserve.schemas.evaluations import Contender

TRAINING_ROWS_SCORED = 2000
# A refit may run this far past the end before its models stop growing.
GRACE_SECONDS = 0.4
MOST_FOR_REFIT = 0.55
BYTES_OF_A_PROCESS = 2**28


def spare_bytes(problem: Problem, runner: Runner) -> float:
    """The job holds the table as a frame, as arrays and, while it stores results, about once more."""
    held = 3 * (problem.columns.numbers.nbytes + problem.columns.codes.nbytes)
    return 0.8 * runner.memory_bytes - held - BYTES_OF_A_PROCESS * (1 + runner.cores)


def as_recipe(brief: Brief, params: Params) -> Recipe:
    return {"preprocessing": brief.preprocessing, "estimator": {"kind": "blend", "params": params}}


def ranked(board: list[Contender], metric: str) -> list[Contender]:
    board = sorted(board, key=lambda row: np.inf if row.score is None else as_loss(metric, row.score))
    for rank, row in enumerate(board, 1):
        row.rank = None if row.score is None else rank
    return board


def leaderboard(race: Race, panel: Panel, alone: dict[str, list[float | None]], team: Team) -> list[Contender]:
    """A candidate without every fold has no score and no rank."""
    weights = {entrant.candidate.name: weight for entrant, weight in zip(team.entrants, team.weights, strict=True)}
    baseline = statistics(panel.scores(Team(), {})).mean
    board = [Contender(name="baseline", score=baseline, seconds=0, weight=float(not weights))]
    for name, lane in race.lanes.items():
        score, error = (statistics(alone[name]).mean, None) if name in alone else (None, lane.error or OUT_OF_TIME)
        board.append(Contender(name=name, score=score, seconds=lane.seconds, weight=weights.get(name, 0), error=error))
    return ranked(board, panel.metric)


@dataclass
class Selection:
    brief: Brief
    runner: Runner
    report: Callable[[str], None]

    def refit(self, team: Team, costs: Costs, ground: Ground) -> list[Refitted]:
        """The dearest member goes first. Each gets its share of the time that is left."""
        if not team.entrants:
            return []
        left, threads = self.brief.end - time.time(), costs.threads(len(team.entrants))
        limit = costs.rows_within(team.entrants, left)
        polish = costs.polish_within(team.entrants, left + GRACE_SECONDS / 2)
        stretch, refits = max(1.0, left / (costs.wall(team.entrants, limit, polish) or 1)), []
        for entrant in team.entrants:
            rows = costs.most_rows(entrant, limit)
            # A booster's predictions take about as long, row for row, as its growing does.
            growing = rows / (rows + costs.scored_rows) / (2.25 if costs.again else 1)
            seconds = stretch * growing * costs.seconds(entrant, rows, polish) + GRACE_SECONDS
            deadline = time.time() + growing * left + GRACE_SECONDS
            refits.append(Refit(costs.scaled(entrant, rows, polish), seconds, deadline, threads))
        done = {}
        for refit, result in self.runner.map(run_refit, ground, sorted(refits, key=lambda r: -r.seconds), threads):
            done[id(refit)] = result
            self.report("fitting")
        return [done[id(refit)] for refit in refits]

    def final(self, params: Params, results: list[Refitted], ground: Ground) -> Fold:
        brief, problem = self.brief, self.brief.problem
        if not results:
            return run_trial(problem, Trial(as_recipe(brief, params), Split(brief.rows, brief.test, brief.rows), True))
        mixer = Mixer.of(params, problem.take(brief.rows), Fit(problem, brief.rows, final=True).classes)
        trained, *tested = (mixer.output(list(said)) for said in zip(*(r.said for r in results), strict=True))
        blend = Blend([result.fitted for result in results if result.fitted], mixer)
        fold = Fold(fitted=blend, train_rows=ground.scored[0], train_output=trained)
        if tested:
            fold.output, fold.metrics = tested[0], measure(problem.take(brief.test), tested[0])
        return fold

    def run(self) -> Choice:
        brief, runner, problem = self.brief, self.runner, self.brief.problem
        splits, portfolio = plan(brief, runner)
        if not splits:
            return Choice(as_recipe(brief, {"members": [portfolio.untried()]}))
        judge = Judge.of(problem.take(np.concatenate([split.test for split in splits])), brief.metric)
        scored = [rows for rows in (evenly(brief.rows, TRAINING_ROWS_SCORED), brief.test) if len(rows)]
        shape, spare = portfolio.shape, spare_bytes(problem, runner)
        costs = Costs(
            len(brief.rows), shape.rows, sum(map(len, scored)), shape.outputs, runner.cores, spare, brief.again
        )
        most_for_refit = MOST_FOR_REFIT * (brief.end - time.time())
        race = Race(portfolio, Bench(problem, splits, brief.metric), judge, costs, runner, brief.end, most_for_refit)
        race.run(lambda: self.report("choosing"))

        panel = Panel(problem, splits, judge, brief.metric, problem.take(brief.rows))
        singles = {entrant.candidate.name: Team([entrant], [1.0]) for entrant in race.entrants}
        alone = {name: panel.scores(single, panel.plain(single)) for name, single in singles.items()}
        team = panel.decide(costs.affordable(race.entrants, judge, brief.end + GRACE_SECONDS - time.time()), alone)
        ground = Ground(problem, brief.rows, scored)
        results = self.refit(team, costs, ground)
        kept = [place for place, result in enumerate(results) if result.fitted]
        shares = np.array([team.weights[place] for place in kept])
        failures = {team.entrants[place].candidate.name: result.error for place, result in enumerate(results)}
        team = Team([team.entrants[place] for place in kept], (shares / shares.sum()).round(6).tolist())
        params, results = panel.blend(team), [results[place] for place in kept]
        for member, result in zip(params["members"], results, strict=True):
            member |= result.member
        board = leaderboard(race, panel, alone, team)
        for row in board:
            row.error = row.error or failures.get(row.name)
        pairs = zip(splits, panel.outputs(team, params), strict=True)
        folds = [Fold(output, measure(problem.take(split.test), output)) for split, output in pairs]
        final = self.final(params, results, ground)
        return Choice(as_recipe(brief, params), folds, final, biased=True, leaderboard=board, splits=splits)
