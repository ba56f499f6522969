"""What the model is, for whoever wants to make it again."""

from typing import Any

from fitserve import catalogue
from fitserve.report.parts import Section, Subject, Table, settings_text
from fitserve.schemas.spec import Component

MOST_NAMES = 60


def names(columns: list[str]) -> str:
    return ", ".join(columns[:MOST_NAMES]) + f" and {len(columns) - MOST_NAMES:,} more" * (len(columns) > MOST_NAMES)


def described(role: catalogue.Role, part: Component, task: str) -> str:
    """The kind, with the parameters that are not at their defaults."""
    declared = next((entry.params_for(task) for entry in catalogue.entries(role) if entry.kind == part.kind), {})
    changed = {
        name: value
        for name, value in part.params.items()
        if name in declared and value != declared[name].default and name != "members"
    }
    return settings_text({"kind": part.kind, "params": changed})


def recipe(subject: Subject) -> Section:
    model, spec, cv = subject.model, subject.model.spec, subject.evaluation.cv
    preparing = spec.preprocessing
    facts: dict[str, Any] = {
        "Table": spec.dataset,
        "Target": names(spec.targets),
        "Positive label": None if spec.positive_label is None else str(spec.positive_label),
        "Columns used": names([feature.name for feature in model.features]),
        "Estimator": described("estimator", spec.estimator, model.task),
        "Missing numbers": "left as they are" if preparing.impute == "none" else preparing.impute,
        "Categories": preparing.encode and described("encoder", preparing.encode, model.task),
        "Scaling": preparing.scale and described("scaler", preparing.scale, model.task),
        "Steps": ", ".join(described("step", step, model.task) for step in preparing.steps),
        "Holdout": spec.holdout and (spec.holdout.dataset or f"{100 * (spec.holdout.fraction or 0):g}% of the rows"),
        "Cross-validation": cv and f"{cv.kind}, {cv.splits:,} splits",
        "Grouped by": spec.group,
        "Ordered by": spec.order_by,
        "Weighted by": spec.weight,
        "Continued from": spec.parent,
        "Seed": str(spec.seed),
    }
    return Section(90, "How it was made", [Table([], [pair for pair in facts.items() if pair[1]])])


SECTIONS = [recipe]
