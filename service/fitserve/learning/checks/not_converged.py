"""The solver stopped before it had found the best fit."""

from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check


def check(run: Run, trained: Trained) -> Check | None:
    fits, recipe = [run.served, *run.folds], run.choice.recipe
    stopped, params = sum(not fit.converged for fit in fits), recipe["estimator"]["params"]
    # A blend's members are stopped early on purpose.
    if not stopped or recipe["estimator"]["kind"] == "blend":
        return None
    advice = f"Raise `max_iter` (now {params['max_iter']})" if "max_iter" in params else "Raise the inner `max_iter`"
    if recipe["preprocessing"]["scale"]["kind"] in ("none", "center"):
        advice += ", and set `preprocessing.scale` to `standard`"
    return Check(
        code="not_converged",
        severity="info" if run.served.converged else "warning",
        message=f"The solver stopped before it had settled in {stopped:,} of {len(fits):,} fits, "
        f"{'though not in' if run.served.converged else 'among them'} the one that is served.",
        advice=f"{advice}.",
    )
