"""How the model was chosen, and how it responds to more rows, rounds or freedom."""

from typing import Any

import numpy as np

from fitserve.learning.folds import evenly
from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject, Table, metric_name, settings_text
from fitserve.schemas.evaluations import Evaluation

MOST_CANDIDATES, MOST_ROUNDS = 10, 300


def search(evaluation: Evaluation) -> Table | None:
    if not evaluation.search:
        return None
    tried = evaluation.search.candidates
    best = sorted((one for one in tried if one.rank), key=lambda one: one.rank or 0)[:MOST_CANDIDATES]
    failed = sum(one.error is not None for one in tried)
    caption = f"The best {len(best)} of {len(tried):,} candidates." + f" {failed:,} could not be fitted." * bool(failed)
    rows = [[settings_text(one.params), one.rank, one.mean, one.std] for one in best]
    return Table(["Settings", "Rank", metric_name(evaluation.metric), "Spread over folds"], rows, "Search", caption)


def leaderboard(evaluation: Evaluation) -> Table | None:
    ranked = sorted(evaluation.leaderboard or [], key=lambda one: (one.rank is None, one.rank or 0))
    kept = [one for place, one in enumerate(ranked) if place < MOST_CANDIDATES or one.weight]
    rows = [[one.name, one.score, f"{one.weight:.0%}", f"{one.seconds:.1f}"] for one in kept]
    header = ["Estimator", metric_name(evaluation.metric), "Part in the model", "Seconds"]
    return Table(header, rows, "Estimators tried", "Scores are cross-validated.") if rows else None


def losses(evaluation: Evaluation) -> Chart | None:
    series: dict[str, charts.Points] = {}
    for name, values in ("Training rows", evaluation.loss_curve), ("Unseen rows", evaluation.validation_loss_curve):
        if values:
            rounds = evenly(np.arange(len(values)), MOST_ROUNDS)
            series[name] = rounds + 1, np.array(values, float)[rounds]
    caption = "A curve that is still falling at its end would gain from more rounds."
    return charts.lines("Loss while training", series, x="Round", y="Loss", caption=caption) if series else None


def both_sides(title: str, result: dict[str, Any], points: list[Any], x: str, caption: str) -> Chart:
    series = {"Training rows": (points, result["train"]), "Unseen rows": (points, result["validation"])}
    return charts.lines(title, series, x=x, y=metric_name(result["metric"]), caption=caption)


def analyses(subject: Subject) -> list[Chart]:
    drawn = []
    for result in subject.latest("learning_curve"):
        caption = "While the score on unseen rows is still improving, more rows would help."
        drawn.append(both_sides("Learning curve", result, result["sizes"], "Training rows", caption))
    for result in subject.latest("validation_curve", "param"):
        caption = "Where the two lines part, the model begins to learn noise."
        values = [settings_text(value) for value in result["values"]]
        drawn.append(both_sides(f"Validation curve of {result['param']}", result, values, result["param"], caption))
    for result in subject.latest("bias_variance"):
        caption = "Bias calls for a more flexible model or better columns, and variance for a simpler one or more rows."
        names, parts = ["Bias² and noise", "Variance"], [result["bias2"], result["variance"]]
        drawn.append(charts.bars("Bias and variance", names, parts, x=metric_name(result["metric"]), caption=caption))
    return drawn


def training(subject: Subject) -> Section:
    evaluation = subject.evaluation
    return Section(
        70, "Training", [search(evaluation), leaderboard(evaluation), losses(evaluation), *analyses(subject)]
    )


SECTIONS = [training]
