"""Running a check that knows one target on a model that has several."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from fitserve.errors import listing
from fitserve.learning.folds import Fold
from fitserve.learning.study import Run
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Check

MOST_TARGETS = 50
Checker = Callable[[Run, Trained], Check | None]


def for_target(run: Run, place: int) -> Run:
    def part(fold: Fold) -> Fold:
        output, train_output = (whole and whole.parts[place] for whole in (fold.output, fold.train_output))
        return replace(fold, output=output, train_output=train_output)

    study = run.study
    order = replace(study.order, spec=study.spec.model_copy(update={"target": study.spec.targets[place]}))
    study = replace(study, order=order, problem=study.problem.for_target(place))
    return replace(run, study=study, folds=[part(fold) for fold in run.folds], scored=part(run.scored))


def by_target(check: Checker) -> Checker:
    """The gravest finding speaks for all the targets that have one."""

    @wraps(check)
    def checked(run: Run, trained: Trained) -> Check | None:
        names = run.study.spec.targets[:MOST_TARGETS]
        if len(names) == 1:
            return check(run, trained)
        found = {name: one for place, name in enumerate(names) if (one := check(for_target(run, place), trained))}
        if not found:
            return None
        first, *others = sorted(found, key=lambda name: found[name].severity != "warning")
        message = f"Target {first!r}: {found[first].message}" + f" Likewise {listing(others)}." * bool(others)
        columns = list(dict.fromkeys(column for one in found.values() for column in one.columns))
        return found[first].model_copy(update={"message": message, "columns": columns})

    return checked
