"""What a reader should know first."""

from dataclasses import dataclass

from fitserve.learning.diagnosis.inspection import is_supervised, predicts_one_column
from fitserve.report.parts import Subject, metric_name, shown
from fitserve.schemas.evaluations import Evaluation, Scores

MOST_FIGURES = 4
FAMILIAR = "accuracy", "roc_auc", "f1", "r2", "mae", "mape"


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    notes: list[str]


@dataclass(frozen=True)
class Verdict:
    tone: str
    headline: str
    text: str
    figures: list[Figure]


def most_honest(evaluation: Evaluation) -> tuple[str, Scores]:
    """The scores on rows that the model had not seen, where there are any, and where they come from."""
    if evaluation.holdout:
        return "holdout", evaluation.holdout
    if cv := evaluation.cv:
        return "cv", cv.pooled or Scores(rows=0, metrics={name: folds.mean for name, folds in cv.metrics.items()})
    return "train", evaluation.train


def figures(evaluation: Evaluation) -> list[Figure]:
    source, scores = most_honest(evaluation)
    baseline = evaluation.baseline.metrics if evaluation.baseline and evaluation.baseline.scored_on == source else {}
    ordered = dict.fromkeys([*FAMILIAR[:1], evaluation.metric or "", *FAMILIAR, *scores.metrics])
    made = []
    for name in [name for name in ordered if scores.metrics.get(name) is not None][:MOST_FIGURES]:
        notes = (
            [f"95% interval {shown(ends[0])} to {shown(ends[1])}"] if (ends := (scores.ci95 or {}).get(name)) else []
        )
        notes += [] if baseline.get(name) is None else [f"Baseline {shown(baseline[name])}"]
        made.append(Figure(metric_name(name), shown(scores.metrics[name]), notes))
    return made


def in_plain_words(subject: Subject) -> str:
    (source, scores), baseline = most_honest(subject.evaluation), subject.evaluation.baseline
    if not predicts_one_column(subject.model.spec) or not baseline or source == "train":
        return ""
    name = "mae" if subject.model.classes is None else "accuracy"
    ours, guess = scores.metrics.get(name), baseline.metrics.get(name)
    if ours is None or guess is None:
        return ""
    if name == "mae":
        return (
            f"Its predictions are off by {shown(ours)} on average; always guessing the mean is off by {shown(guess)}. "
        )
    return f"It is right for {ours:.1%} of rows; always guessing the commonest class is right for {guess:.1%}. "


def verdict(subject: Subject) -> Verdict:
    evaluation, spec = subject.evaluation, subject.model.spec
    source, scores = most_honest(evaluation)
    text = (
        in_plain_words(subject)
        + {
            "holdout": f"These scores come from {scores.rows:,} rows that were set aside before training.",
            "cv": "These scores come from cross-validation: each row was predicted by a model that had not seen it.",
            "train": f"These figures describe the {scores.rows:,} training rows. New rows may behave differently.",
        }[source]
    )
    if count := sum(check.severity == "warning" for check in evaluation.checks):
        tone, headline = "warning", f"{count} problem{'s' * (count > 1)} to look into before relying on this model"
    elif source == "train":
        tone, headline = "info", "This model has not been tested on unseen rows"
    elif spec.parent or not is_supervised(spec):
        tone, headline = "info", "This model has been tested on unseen rows"
    else:
        tone, headline = "good", "The checks found no problem"
    return Verdict(tone, headline, text, figures(evaluation))
