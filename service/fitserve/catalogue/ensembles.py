"""Estimators that are made of other estimators."""

from functools import partial

from fitserve import catalogue
from fitserve.catalogue import Part, members
from fitserve.catalogue.entry import CLASSIFICATION, FOR_TREES, REGRESSION, SCALED, Entry, Params, both
from fitserve.catalogue.nested import ESTIMATOR
from fitserve.catalogue.params import FLAG, NULL, POSITIVE, SHARE, Choice, ListOf, Param, Real, Whole
from fitserve.catalogue.trees import TREES

MEMBERS = Param(ListOf(ESTIMATOR, 1, 50), ["random_forest", "linear_svm"])


def entry_of(part: Part) -> Entry:
    """The entry of a resolved member, as a classifier where it has that form."""
    named = [entry for entry in catalogue.entries("estimator") if entry.kind == part["kind"]]
    return next((entry for entry in named if entry.supports(CLASSIFICATION)), named[0])


def gives_probabilities(part: Part) -> bool:
    return entry_of(part).probabilities(part["params"])


def ranks(part: Part) -> bool:
    return entry_of(part).ranks(part["params"])


def suiting_all(params: Params) -> Params:
    """The members share one matrix: a tree's where all are trees, and else the scaled one."""
    wishes = [entry_of(part).preprocessing(part["params"]) for part in members(params)]
    if any(wish["scale"] != "none" for wish in wishes):
        return wishes[0] if len(wishes) == 1 else SCALED
    return wishes[0] if all(wish == wishes[0] for wish in wishes) else FOR_TREES | {"impute": "median"}


def copied_faults(params: Params) -> dict[str, bool]:
    """The library fits the copies of a member itself, and has no batches."""
    parts = catalogue.inside(params["estimator"])
    batched = any(part["kind"] == "sgd" and part["params"]["batch_size"] != 1 for part in parts)
    return {"'sgd' needs a `batch_size` of 1": batched}


def bagging_faults(params: Params) -> dict[str, bool]:
    return copied_faults(params) | {"`oob_score` needs `bootstrap`": params["oob_score"] and not params["bootstrap"]}


def adaboost_faults(params: Params) -> dict[str, bool]:
    member = params["estimator"]
    unweighted = "loss" not in params and not all(entry_of(part).weights for part in catalogue.inside(member))
    return copied_faults(params) | {f"{member['kind']!r} cannot use the weights that boosting gives it": unweighted}


def voting_faults(params: Params) -> dict[str, bool]:
    weights, soft = params["weights"], params.get("voting") == "soft"
    return {
        "`weights` needs a number for each estimator, not all 0": weights is not None
        and (len(weights) != len(params["estimators"]) or not any(weights)),
        **{
            f"soft voting needs probabilities, which {part['kind']!r} does not give as it is set": soft
            and not gives_probabilities(part)
            for part in params["estimators"]
        },
    }


def binary_faults(params: Params) -> dict[str, bool]:
    parts = catalogue.inside(params["estimator"])
    return {
        "the estimator must give scores": not ranks(params["estimator"]),
        "`class_weight` may only be 'balanced'": any(isinstance(p["params"].get("class_weight"), dict) for p in parts),
    }


# An ensemble has these abilities where all of its members do.
ensemble = partial(Entry, preprocessing=suiting_all, weights=True, missing=True, sparse=True)

ENTRIES = [
    ensemble(
        "bagging",
        "The mean of copies fitted on samples of the rows and columns: bagging, pasting, patches or subspaces.",
        both("sklearn.ensemble.Bagging"),
        {
            "estimator": Param(ESTIMATOR, "decision_tree"),
            "n_estimators": TREES.defaulting(10),
            "max_samples": Param(Whole() | SHARE | NULL, None),
            "max_features": Param(Whole() | SHARE, 1.0),
            "bootstrap": Param(FLAG, True),
            "bootstrap_features": Param(FLAG, False),
            "oob_score": Param(FLAG, False),
        },
        faults=bagging_faults,
    ),
    ensemble(
        "adaboost",
        "Copies fitted in turn, each with more weight on the rows that the last ones got wrong.",
        both("sklearn.ensemble.AdaBoost"),
        {"n_estimators": TREES.defaulting(50), "learning_rate": Param(POSITIVE, 1.0)},
        {
            CLASSIFICATION: {"estimator": Param(ESTIMATOR, {"kind": "decision_tree", "params": {"max_depth": 1}})},
            REGRESSION: {
                "estimator": Param(ESTIMATOR, {"kind": "decision_tree", "params": {"max_depth": 3}}),
                "loss": Param(Choice("linear", "square", "exponential"), "linear"),
            },
        },
        preprocessing=lambda params: suiting_all(params) | {"impute": "median"},
        missing=False,
        faults=adaboost_faults,
    ),
    ensemble(
        "voting",
        "The majority (`hard`), mean probability (`soft`) or mean prediction of several estimators.",
        both("sklearn.ensemble.Voting"),
        {"estimators": MEMBERS, "weights": Param(ListOf(Real(), 1, 50) | NULL, None)},
        {CLASSIFICATION: {"voting": Param(Choice("hard", "soft"), "hard")}},
        probabilities=lambda params: params["voting"] == "soft",
        ranks=lambda params: params["voting"] == "soft",
        faults=voting_faults,
    ),
    ensemble(
        "stacking",
        "A final estimator that learns from several estimators' out-of-fold predictions.",
        both("sklearn.ensemble.Stacking"),
        {"estimators": MEMBERS, "cv": Param(Whole(2, 100), 5), "passthrough": Param(FLAG, False)},
        {
            CLASSIFICATION: {"final_estimator": Param(ESTIMATOR, "logistic")},
            REGRESSION: {"final_estimator": Param(ESTIMATOR, "ridge")},
        },
        preprocessing=lambda params: SCALED if params["passthrough"] else suiting_all(params),
        probabilities=lambda params: gives_probabilities(params["final_estimator"]),
        ranks=lambda params: ranks(params["final_estimator"]),
        splits_rows=lambda params: True,
    ),
    ensemble(
        "one_vs_rest",
        "A copy of the estimator for each class, against all the others.",
        {CLASSIFICATION: "sklearn.multiclass.OneVsRestClassifier"},
        {"estimator": Param(ESTIMATOR, "logistic")},
        probabilities=lambda params: gives_probabilities(params["estimator"]),
        faults=binary_faults,
    ),
    ensemble(
        "one_vs_one",
        "A copy of the estimator for each pair of classes.",
        {CLASSIFICATION: "sklearn.multiclass.OneVsOneClassifier"},
        {"estimator": Param(ESTIMATOR, "logistic")},
        probabilities=lambda params: False,
        faults=binary_faults,
    ),
]
