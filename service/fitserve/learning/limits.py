"""Refusing at submit what a method could not finish."""

from fitserve import catalogue
from fitserve.errors import InvalidSpec
from fitserve.learning.context import Recipe


def check_size(recipe: Recipe, task: str, rows: int) -> None:
    """Refuse more rows than a quadratic estimator or step of a resolved recipe takes."""
    parts: list[tuple[catalogue.Role, dict]] = [("step", step) for step in recipe["preprocessing"]["steps"]]
    for role, part in [*parts, ("estimator", recipe["estimator"])]:
        most, instead = catalogue.find(role, part["kind"], task).quadratic(part["params"]) or (rows, "")
        if rows > most:
            raise InvalidSpec(
                f"The cost of {part['kind']!r} grows much faster than the rows, so it takes at most {most:,}, and "
                f"this table has {rows:,}. Use {instead}, or upload a sample.",
                loc=("estimator",) if role == "estimator" else ("preprocessing", "steps"),
            )
