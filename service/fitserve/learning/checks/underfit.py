"""The model misses what the columns could tell it, or they tell it nothing."""

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.advice import changes
from fitserve.learning.diagnosis.fit import LEAST_GAIN, Fitness, Standing, told
from fitserve.learning.diagnosis.targets import by_target
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

LEAST_SAVED = 0.25


def standings(fitness: Fitness, run: Run) -> list[Standing]:
    """Too strong a penalty leaves the ranking of rows intact and shows only in timid probabilities."""
    estimator = run.choice.recipe["estimator"]
    skewed = estimator["kind"] in ("adaboost", "naive_bayes") or estimator["params"].get("class_weight")
    return [fitness.main, *([] if fitness.output.proba is None or skewed else [fitness.by("brier")])]


def outdone(fitness: Fitness, standing: Standing) -> str | None:
    """Says so where the probe does better on unseen rows than the model does even on its training rows."""
    if standing.share(standing.training) < LEAST_GAIN or standing.gap > standing.share(standing.training):
        return None
    rival = fitness.rival(standing)
    if rival.saved < LEAST_SAVED or min(rival.gain, rival.gain - standing.gap) < LEAST_GAIN:
        return None
    name, training, theirs = told(standing, standing.training, rival.theirs)
    return (
        f"The model misses a pattern in the table. Its {name} is {training} even on its training rows, "
        f"while a quick trial with a curved model gets {theirs} on unseen ones."
    )


@advisory
@by_target
def check(run: Run, trained: Trained) -> Check | None:
    if not (fitness := Fitness.of(run)):
        return None
    main, advice = fitness.main, changes(run.choice.recipe, simpler=False)
    for standing in standings(fitness, run):
        if message := outdone(fitness, standing):
            return Check(code="underfit", severity="warning", message=message, advice=advice)
    # Where the probe has found something and the model fits its own rows, the fault is overfitting.
    if not main.useless or (main.share(main.training) < 0.5 and main.share(fitness.rival(main).theirs) < 0.85):
        return None
    name, score, baseline = told(main, main.unseen, main.baseline)
    flexible = main.share(main.training) < 0.85 or run.choice.recipe["estimator"]["kind"] == "blend"
    more = "Add columns that bear on the target, and check that the targets belong to their rows."
    return Check(
        code="underfit",
        severity="warning",
        message=f"The model is not clearly better than a guess: its {name} is {score}, and the baseline's {baseline}.",
        advice=more if flexible else f"{advice} {more}",
    )
