"""The model has learned noise in its training rows, and pays for it on others."""

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.advice import AVERAGED, BOOSTED, changes
from fitserve.learning.diagnosis.fit import LEAST_GAP, Fitness, told
from fitserve.learning.diagnosis.targets import by_target
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

LEAST_GAIN_OVER_BOOSTING, LEAST_SAVED = 0.2, 0.2
BY_HEART, BY_HEART_GAP = 0.1, 0.2


def evidence(fitness: Fitness, run: Run) -> str | None:
    """A gap alone is no fault: forests and boosted trees fit their rows closely and are none the worse for it."""
    main, estimator = fitness.main, run.choice.recipe["estimator"]
    kind = estimator["kind"]
    averaged = kind in AVERAGED or (estimator["params"].get("weights") == "distance")
    standings = [main]
    # Rows may be ranked well by probabilities that are far too sure.
    if fitness.output.proba is not None and not averaged and kind != "naive_bayes":
        standings.append(fitness.by("brier"))
    for standing in standings:
        name, training, unseen, baseline = told(standing, standing.training, standing.unseen, standing.baseline)
        gap = f"Its {name} is {training} on the training rows but {unseen} on unseen ones"
        if not standing.gap >= LEAST_GAP:
            continue
        if standing.useless if standing is main else standing.share(standing.unseen) > 1:
            return f"{gap}, which is no real gain on the baseline's {baseline}."
        if averaged or standing is not main or main.gap < main.share(main.training):
            continue
        rival = fitness.rival(main)
        if rival.saved >= LEAST_SAVED and (kind not in BOOSTED or rival.gain >= LEAST_GAIN_OVER_BOOSTING):
            return f"{gap}, where a quick trial with a smoother model gets {told(main, rival.theirs)[1]}."
        by_heart = main.share(main.training) <= BY_HEART * main.share(main.unseen) and main.gap >= BY_HEART_GAP
        if by_heart and kind not in BOOSTED:
            return f"{gap}."
    return None


@advisory
@by_target
def check(run: Run, trained: Trained) -> Check | None:
    fitness = Fitness.of(run)
    if not fitness or not (found := evidence(fitness, run)):
        return None
    return Check(
        code="overfit",
        severity="warning",
        message=f"The model has learned noise in its training rows. {found}",
        advice=changes(run.choice.recipe, simpler=True),
    )
