"""What members will cost to fit on all the training rows and to serve, going by what their folds took."""

from dataclasses import dataclass

from fitserve.catalogue.entry import Params
from fitserve.learning.auto.losses import Judge
from fitserve.learning.auto.portfolio import MOST_KERNEL_ROWS, MOST_TREES
from fitserve.learning.auto.standings import Entrant, Team, vote

# With r times the rows, a model's size grows by r to this power.
GROWTH = {"lightgbm": 0.35, "averaged_mlp": 0.6}
LEAF_GROWTH = 0.3
# Spare time polishes a refit: that many times the rounds at a lower rate, the networks or the trees.
POLISHES = 4.0, 3.0, 2.0, 1.5, 1.0
LEAST_RATE, MOST_UNITS = 0.02, 384
# Several members are worth more than one on more rows, as long as they get this many times a fold's rows.
FEWEST_ROWS_OF_A_TEAM = 2.5
# A refit also writes its model out and sends it back.
OVERHEAD = 1.25
# Preparing and fitting hold about this many copies of the prepared matrix.
COPIES = 4
# In units of one row's walk down one tree, or its likeness to one training row of a kernel.
MOST_STEPS_A_PREDICTION = 6500
STEPS_OF_OTHERS = 300


@dataclass(frozen=True)
class Costs:
    rows: int
    fold_rows: float
    scored_rows: int
    """The rows that each refitted member then predicts."""
    outputs: int
    cores: int
    spare_bytes: float
    again: bool
    """Whether the blend is then fitted once more, one member after another."""

    def most_rows(self, entrant: Entrant, limit: int | None = None) -> int:
        most = self.spare_bytes / self.cores / (COPIES * entrant.row_bytes or 1)
        most = min(most, 1.5 * MOST_KERNEL_ROWS) if entrant.candidate.kind == "kernel_ridge" else most
        return int(min(self.rows, limit or self.rows, max(most, self.fold_rows)))

    def polished(self, entrant: Entrant, polish: float) -> float:
        """As much of a polish as the entrant can use."""
        kind, params = entrant.candidate.kind, entrant.candidate.member["estimator"]["params"]
        if kind == "lightgbm":
            return max(1.0, min(polish, params["learning_rate"] / LEAST_RATE))
        if kind == "averaged_mlp":
            return max(1, min(int(polish), MOST_UNITS // params["hidden_layer_sizes"][0]))
        return min(polish, 2.0) if kind == "extra_trees" else 1.0

    def seconds(self, entrant: Entrant, rows: int | None = None, polish: float = 1.0) -> float:
        """On one core. A booster is costed at its present size, and grows only as far as time allows."""
        ratio, kind = self.most_rows(entrant, rows) / self.fold_rows, entrant.candidate.kind
        power = {"kernel_ridge": 2.5, "averaged_mlp": 0.8}.get(kind, 1.0)
        scoring = self.scored_rows / self.fold_rows * (1.0 if kind == "lightgbm" else 0.2)
        return OVERHEAD * entrant.seconds * (ratio**power + scoring) * self.polished(entrant, polish)

    def threads(self, members: int) -> int:
        """Threads pay only on large tables."""
        return max(1, self.cores // members) if self.rows > 50_000 else 1

    def wall(self, entrants: list[Entrant], rows: int | None = None, polish: float = 1.0) -> float:
        if not entrants:
            return 0.0
        speed = self.threads(len(entrants)) ** 0.6
        each = [self.seconds(e, rows, polish) / (speed if e.candidate.kind == "lightgbm" else 1) for e in entrants]
        return max(*each, sum(each) / self.cores) + self.again * 1.25 * sum(each)

    def steps(self, entrant: Entrant, polish: float = 1.0) -> float:
        """The work of predicting one row."""
        if entrant.candidate.kind == "kernel_ridge":
            return self.most_rows(entrant) * (0.5 + entrant.row_bytes / 2400)
        each = entrant.value * self.outputs if entrant.candidate.kind == "lightgbm" else STEPS_OF_OTHERS
        return each * self.polished(entrant, polish)

    def affordable(self, entrants: list[Entrant], judge: Judge, seconds: float) -> Team:
        """The best team that can be refitted in time and served quickly. The best single entrant is never barred."""
        team, best = vote(entrants, judge), min(entrants, key=lambda entrant: entrant.loss, default=None)
        while len(team.entrants) > 1:
            late = self.wall(team.entrants, int(FEWEST_ROWS_OF_A_TEAM * self.fold_rows)) > seconds
            if not late and sum(map(self.steps, team.entrants)) <= MOST_STEPS_A_PREDICTION:
                break
            cost = self.seconds if late else self.steps
            barred = max(
                (pair for pair in zip(team.entrants, team.weights, strict=True) if pair[0] is not best),
                key=lambda pair: cost(pair[0]) / pair[1],
            )[0]
            entrants = [entrant for entrant in entrants if entrant is not barred]
            team = vote(entrants, judge)
        return team

    def rows_within(self, entrants: list[Entrant], seconds: float) -> int:
        """The most rows on which the members can be refitted in time, but never fewer than a fold had."""
        rows = self.rows
        while rows > 2 * self.fold_rows and self.wall(entrants, rows) > seconds:
            rows = int(0.9 * rows)
        return rows

    def polish_within(self, entrants: list[Entrant], seconds: float) -> float:
        """Growing to suit the rows comes first."""
        growth = (self.rows / self.fold_rows) ** GROWTH["lightgbm"]
        for polish in POLISHES:
            steps = [self.steps(entrant, polish) for entrant in entrants]
            trees = sum(count for count, e in zip(steps, entrants, strict=True) if e.candidate.kind == "lightgbm")
            light = sum(steps) <= MOST_STEPS_A_PREDICTION and trees <= min(MOST_TREES, 5 * self.rows)
            if light and growth * self.wall(entrants, None, polish) <= seconds:
                break
        return polish

    def scaled(self, entrant: Entrant, rows: int, polish: float) -> Params:
        """The member that suits this many rows."""
        kind, ratio, polish = entrant.candidate.kind, rows / self.fold_rows, self.polished(entrant, polish)
        # A model that was cut short spends part of its polish on going further.
        further = min(polish, 2.0) if entrant.unfinished else 1.0
        size = entrant.value * ratio ** GROWTH.get(kind, 0) * (further if kind == "averaged_mlp" else polish)
        member = entrant.candidate.at(size)
        params, sampled = member["estimator"]["params"], ratio if ratio > 2 else 1
        if kind == "lightgbm":
            params["learning_rate"] = round(params["learning_rate"] * further**0.5 / polish, 4)
            params["num_leaves"] = round(params["num_leaves"] * sampled**LEAF_GROWTH)
        if kind == "extra_trees":
            params["min_samples_leaf"] = round(params["min_samples_leaf"] * sampled)
        if kind == "averaged_mlp":
            params["networks"] = int(polish / further)
        return member | {"max_rows": rows if rows < self.rows else None}
