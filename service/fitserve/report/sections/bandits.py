"""What a bandit would earn, and which actions it favours."""

from fitserve.report import charts
from fitserve.report.parts import Section, Subject, Table
from fitserve.report.verdict import most_honest

VALUES = {"logged_value": "Logged actions", "policy_value": "This policy", "greedy_value": "Without exploring"}
MOST_ACTIONS = 30


def policy(subject: Subject) -> Section | None:
    scores = most_honest(subject.evaluation)[1]
    if "policy_value" not in scores.metrics:
        return None
    values = [scores.metrics[name] or 0 for name in VALUES]
    margins = [(ends[1] - ends[0]) / 2 if (ends := (scores.ci95 or {}).get(name)) else 0 for name in VALUES]
    caption = "The policy's values are doubly robust estimates. The lines are 95% intervals."
    chart = charts.bars(
        "Reward a row", list(VALUES.values()), values, margins, x=str(subject.model.target), caption=caption
    )
    actions = sorted(subject.evaluation.details.get("actions", []), key=lambda action: -action["best_share"])
    rows = [
        [str(action["action"]), f"{action['logged_share']:.1%}", action["logged_reward"], f"{action['best_share']:.1%}"]
        for action in actions[:MOST_ACTIONS]
    ]
    table = Table(["Action", "Share of the log", "Mean logged reward", "Rows where it is best"], rows, "Actions")
    text = f"It draws {subject.model.spec.exploration or 0:.0%} of its actions at random, and otherwise takes the best."
    return Section(20, "Policy", [chart, table if rows else None], text)


SECTIONS = [policy]
