"""Clusters, outliers, components and rules."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

import numpy as np
import orjson
from matplotlib.axes import Axes

from fitserve.learning.estimators.clusterers import NOISE
from fitserve.learning.rules.listing import read_rules
from fitserve.learning.unsupervised.results import MAP
from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject, Table, metric_name, shown
from fitserve.schemas.rules import Rule

PLACE = 20
DOT: dict[str, Any] = {"markersize": 3.6, "markeredgewidth": 0, "alpha": 0.65}
OUTLIER = {"color": charts.COLOURS[3], "markersize": 5.5, "alpha": 0.9}
MOST_CLUSTERS, MOST_RULES_LISTED, MOST_RULES_DRAWN = 30, 15, 1000


def plane(
    subject: Subject, title: str, names: dict[Any, str], axis: str, quiet: Any, loud: dict | None = None
) -> Chart | None:
    """The stored points, a colour a group. The `quiet` group is grey and lies underneath; `loud` styles the rest."""
    if (content := subject.file(MAP)) is None:
        return None
    stored, members = orjson.loads(content), defaultdict(list)
    x, y = np.array(stored["x"], float), np.array(stored["y"], float)
    for place, group in enumerate(stored["group"] or [""] * len(x)):
        members[group].append(place)
    groups = sorted(members, key=lambda group: (group != quiet, group))

    def draw(axes: Axes) -> None:
        drawn = []
        for group in groups:
            style, places = DOT | ({"color": charts.GREY} if group == quiet else loud or {}), members[group]
            drawn += axes.plot(x[places], y[places], "o", **style)
        charts.name_series(axes, drawn, [names.get(group, group) for group in groups])

    axis = "Principal component" if stored["projected"] else axis
    return charts.chart(title, draw, f"{axis} 1", f"{axis} 2", f"Each dot is one of {len(x):,} training rows.")


def cluster_name(number: int) -> str:
    return "Noise" if number == NOISE else f"Cluster {number}"


def trait_text(trait: dict[str, Any], kind: str) -> str:
    column, part, figures = trait["column"], trait["part"], (trait["mean"], trait["overall"])
    if kind in ("category", "text", "boolean"):
        what = {"category": f"is {part or 'missing'}", "text": f"has “{part}”", "boolean": "is true"}[kind]
        return "{} {} in {:.0%} (all rows {:.0%})".format(column, what, *figures)
    if part == "days":
        return "{} about {} (all rows {})".format(column, *(date(1970, 1, 1) + timedelta(days) for days in figures))
    name = f"{column} {part.replace('_', ' ')}" if part else column
    return "{} {} {} (all rows {})".format(name, "↑" if trait["effect"] > 0 else "↓", *map(shown, figures))


def clusters(subject: Subject) -> Section | None:
    found = subject.evaluation.details.get("clusters")
    if found is None:
        return None
    kinds = {feature.name: feature.type for feature in subject.model.features}
    largest = sorted(sorted(found, key=lambda one: -one["rows"])[:MOST_CLUSTERS], key=lambda one: one["cluster"])
    rows: list[list[Any]] = [
        [
            cluster_name(one["cluster"]),
            one["rows"],
            "; ".join(trait_text(trait, kinds[trait["column"]]) for trait in one["traits"]) or "Nothing stands out.",
        ]
        for one in largest
    ]
    names = {one["cluster"]: cluster_name(one["cluster"]) for one in found}
    caption = "Means in the cluster and in all rows, the most telling first."
    if len(found) > len(largest):
        caption += f" These are the largest {len(largest)} of {len(found):,}."
    blocks = [
        plane(subject, "Map of the clusters", names, "Prepared column", NOISE),
        charts.bars(
            "Sizes", [row[0] for row in rows], [row[1] for row in rows], x="Rows", height=max(3.3, len(rows) / 5)
        ),
        Table(["Cluster", "Rows", "What sets it apart"], rows, "What sets each cluster apart", caption),
    ]
    return Section(PLACE, "Clusters", blocks, subject.model.details.get("new_rows", ""))


def outliers(subject: Subject) -> Section | None:
    details = subject.evaluation.details
    if "oddest" not in details:
        return None

    def draw(axes: Axes) -> None:
        axes.stairs(details["histogram"]["counts"], details["histogram"]["edges"], fill=True)
        axes.axvline(details["threshold"], color=charts.INK, linestyle="--", linewidth=1)

    rows = [
        [one["row"], one["score"], "; ".join(f"{why['name']} = {shown(why['value'])}" for why in one["columns"])]
        for one in details["oddest"]
    ]
    caption = f"Rows that score above {shown(details['threshold'])}, the dashed line, are outliers."
    blocks = [
        plane(subject, "Map of the outliers", {False: "Ordinary", True: "Outlier"}, "Prepared column", False, OUTLIER),
        charts.chart("Scores", draw, "Score", "Rows", caption),
        Table(["Row", "Score", "What makes it odd"], rows, "The oddest training rows", "Rows are counted from 0."),
    ]
    return Section(PLACE, "Outliers", blocks)


def components(subject: Subject) -> Section | None:
    details, metrics = subject.evaluation.details, subject.evaluation.train.metrics
    if "components" not in metrics:
        return None
    blocks: list[Chart | Table | None] = [
        plane(subject, "The first two coordinates", {None: "No label"}, "Coordinate", None)
    ]
    if shares := details.get("explained_variance_ratio"):
        numbers, each = np.arange(1, len(shares) + 1), np.array(shares, float)
        series = {"Together": (numbers, each.cumsum()), "Each": (numbers, each)}
        blocks.append(charts.lines("Explained variance", series, x="Component", y="Share of the variance"))
    rows = [
        [number, "; ".join(f"{term['weight']:+.2f} {term['column']} {term['part'] or ''}".strip() for term in terms)]
        for number, terms in enumerate(details.get("loadings", []), 1)
    ]
    blocks += [Table(["Component", "Largest weights"], rows, "What the components are made of")] if rows else []
    return Section(PLACE, "Coordinates", blocks, subject.model.details.get("new_rows", ""))


def rules(subject: Subject) -> Section | None:
    found = read_rules(subject.file, 0, MOST_RULES_DRAWN)
    if not found:
        return None

    def draw(axes: Axes) -> None:
        support, confidence, lift = np.array([(rule.support, rule.confidence, rule.lift) for rule in found[::-1]]).T
        dots = axes.scatter(support, confidence, 18, lift, linewidths=0)
        axes.figure.colorbar(dots, label="Lift").solids.set_rasterized(False)  # type: ignore[union-attr]

    def table(title: str, some: list[Rule]) -> Table | None:
        rows = [
            [", ".join(map(str, rule.held)), ", ".join(map(str, rule.then)), rule.support, rule.confidence, rule.lift]
            for rule in some[:MOST_RULES_LISTED]
        ]
        return Table(["If", "Then", "Support", "Confidence", "Lift"], rows, title) if rows else None

    caption = f"Each dot is one of the {len(found):,} rules with the highest lift."
    blocks = [
        charts.chart("Support and confidence", draw, "Support", "Confidence", caption, wide=True),
        table("The strongest rules between two items", [rule for rule in found if len(rule.held + rule.then) == 2]),
        table("The strongest longer rules", [rule for rule in found if len(rule.held + rule.then) > 2]),
    ]
    return Section(PLACE, "Rules", blocks, "A lift of 2 means that a rule makes its items twice as likely as usual.")


def unlabelled(subject: Subject) -> Section | None:
    evaluation = subject.evaluation
    without = evaluation.details.get("labelled_only")
    if without is None:
        return None
    text = f"The model also learned from {evaluation.details['unlabelled_rows']:,} rows without a label."
    if evaluation.cv:
        ours = {name: folds.mean for name, folds in evaluation.cv.metrics.items()}
        theirs, source = {name: folds["mean"] for name, folds in without["cv"]["metrics"].items()}, "same folds"
    elif evaluation.holdout:
        ours, theirs, source = evaluation.holdout.metrics, without["holdout"]["metrics"], "same holdout"
    else:
        return Section(PLACE, "Unlabelled rows", text=text + " To see whether they helped, set `cv` or `holdout`.")
    names = ["With the unlabelled rows", "Labelled rows only"]
    rows = [[metric_name(name), value, theirs.get(name)] for name, value in ours.items() if value is not None]
    accuracies = [scores.get("accuracy") or 0 for scores in (ours, theirs)]
    blocks: list[Chart | Table] = [
        charts.bars("What they were worth", names, accuracies, x="Accuracy", wide=True),
        Table(["Metric", *names], rows, caption=f"Both are scored on the labelled rows of the {source}."),
    ]
    return Section(PLACE, "Unlabelled rows", blocks, text)


SECTIONS = [clusters, outliers, components, rules, unlabelled]
