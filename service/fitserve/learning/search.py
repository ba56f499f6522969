"""Choosing among a search's candidates, however a task scores them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fitserve.errors import JobFailed
from fitserve.learning.candidates import Check, propose
from fitserve.learning.context import Recipe
from fitserve.learning.metrics import as_loss
from fitserve.learning.scores import statistics
from fitserve.schemas.evaluations import Candidate, SearchResult
from fitserve.schemas.spec import Search

HALVING_FACTOR = 3


@dataclass
class Scored:
    """One recipe's metric on each split."""

    folds: list[float | None] = field(default_factory=list)
    error: str | None = None
    train: list[float | None] = field(default_factory=list)
    """On each split's training rows, where that was asked for."""
    rows: int | None = None
    """The most rows that it was fitted on."""


Score = Callable[[list[Recipe], float], Sequence[Scored]]
"""Scores recipes that are fitted on a share of each split's training rows."""


def shares(search: Search, candidates: int) -> list[float]:
    """For each round. The last has all the rows, and in a halving search at most three candidates."""
    rounds = [1.0]
    while search.method == "halving" and HALVING_FACTOR ** len(rounds) < candidates:
        rounds.insert(0, rounds[0] / HALVING_FACTOR)
    return rounds


def judge(candidates: list[Candidate], results: Sequence[Scored], metric: str) -> None:
    """Write the results into the candidates. A fold on which the metric is undefined for all counts against none."""
    fitted = [result.folds for result in results if not result.error]
    counted = [place for place, values in enumerate(zip(*fitted, strict=True)) if set(values) != {None}]
    for candidate, result in zip(candidates, results, strict=True):
        candidate.folds, candidate.error, candidate.mean, candidate.std = result.folds, result.error, None, None
        if result.error:
            continue
        if counted and all(result.folds[place] is not None for place in counted):
            figures = statistics(result.folds)
            candidate.mean, candidate.std = figures.mean, figures.std
        if candidate.mean is None:
            candidate.error = f"The metric {metric} is undefined on {'some' if counted else 'all'} of the folds."


def run_search(
    search: Search, recipe: Recipe, task: str, seed: int, metric: str, score: Score, check: Check | None = None
) -> tuple[Recipe, SearchResult]:
    """The best recipe, and how every candidate did. Of equals, the first wins."""
    proposals = list(propose(search, recipe, task, seed, check))
    candidates = [Candidate(params=proposal.params, error=proposal.error) for proposal in proposals]
    recipes = {place: proposal.recipe for place, proposal in enumerate(proposals) if proposal.recipe}
    running, beaten = list(recipes), list[int]()
    for share in shares(search, len(running)) if running else []:
        results = score([recipes[place] for place in running], share)
        judge([candidates[place] for place in running], results, metric)
        for place, result in zip(running, results, strict=True):
            candidates[place].rows = result.rows if search.method == "halving" else None
        losses = {place: as_loss(metric, mean) for place in running if (mean := candidates[place].mean) is not None}
        ranked = sorted(losses, key=lambda place: (losses[place], place))
        if share == 1:
            running = ranked
        elif ranked:
            kept = -(-len(running) // HALVING_FACTOR)
            running, beaten = ranked[:kept], ranked[kept:] + beaten
    if not running:
        cause = next(candidate.error for candidate in candidates if candidate.error)
        raise JobFailed(f"No candidate could be scored. {cause}")
    for rank, place in enumerate(running + beaten, 1):
        candidates[place].rank = rank
    return recipes[running[0]], SearchResult(best_params=candidates[running[0]].params, candidates=candidates)
