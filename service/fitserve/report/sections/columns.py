"""Which columns the predictions rest on."""

from typing import Any

from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject, Table, metric_name
from fitserve.schemas.models import Model

MOST_BARS, MOST_COEFFICIENTS = 15, 40


def importances(subject: Subject) -> list[Chart]:
    drawn, permuted = [], subject.latest("permutation_importance")
    if sizes := sorted(subject.contributions.items(), key=lambda pair: -pair[1])[:MOST_BARS]:
        total = sum(subject.contributions.values()) or 1
        names, shares = [name for name, _ in sizes], [100 * size / total for _, size in sizes]
        caption = "How far each column moves a typical prediction, as a share of all such movement. It shows no cause."
        drawn.append(charts.bars("Influence on predictions", names, shares, x="Share, %", caption=caption))
    if gains := (subject.evaluation.feature_importances or [])[:MOST_BARS]:
        names, shares = [gain.name for gain in gains], [100 * gain.value for gain in gains]
        caption = "What splitting on each column gained in training. It favours columns with many values."
        drawn.append(charts.bars("Importance in the trees", names, shares, x="Share, %", caption=caption))
    for result in permuted:
        names, means, spreads = (
            [line[key] for line in result["columns"][:MOST_BARS]] for key in ("name", "mean", "std")
        )
        caption = "How much worse the score on unseen rows gets when a column is shuffled."
        x = f"Cost in {metric_name(result['metric'])}"
        drawn.append(charts.bars("Permutation importance", names, means, spreads, x=x, caption=caption))
    return drawn


def dependence(result: dict[str, Any], model: Model) -> Chart:
    values, column = result["values"], result["column"]
    y = f"Mean predicted {model.spec.target}" if model.classes is None else f"Mean {result['scale']}"
    if model.spec.positive_label is not None:
        y += f" of {model.spec.positive_label}"
    series = {curve["label"]: (values, curve["means"]) for curve in result["curves"]}
    caption = "The mean prediction when this column is set to each value and the others stay as they are."
    return charts.lines(f"Partial dependence on {column}", series, x=column, y=y, caption=caption)


def coefficients(model: Model) -> Table | None:
    terms = model.coefficients or []
    if not terms or len(terms) > MOST_COEFFICIENTS:
        return None
    columns: dict[str, list[Any]] = {
        "Term": [term.name for term in terms],
        "Of": [None if term.label is None else str(term.label) for term in terms],
        "Coefficient": [term.value for term in terms],
        "Standard error": [term.std_error for term in terms],
    }
    columns = {title: cells for title, cells in columns.items() if any(cell is not None for cell in cells)}
    caption = "What one more unit of a column adds to the " + ("prediction." if model.classes is None else "score.")
    caption += f" Standard errors are from the {model.std_error_method}." * ("Standard error" in columns)
    return Table(list(columns), list(zip(*columns.values(), strict=True)), "Coefficients", caption)


def columns(subject: Subject) -> Section:
    curves = [dependence(result, subject.model) for result in subject.latest("partial_dependence", "column")]
    return Section(50, "What it goes by", [*importances(subject), *curves, coefficients(subject.model)])


SECTIONS = [columns]
