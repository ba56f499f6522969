"""Which of a recipe's own settings would make its model simpler or more flexible."""

from typing import Any

from fitserve.learning.context import Recipe

BOOSTED = {"adaboost", "gradient_boosting", "hist_gradient_boosting", "lightgbm"}
AVERAGED = {"random_forest", "extra_trees", "bagging", "blend", "voting", "stacking"}
STRAIGHT = {"linear", "ridge", "lasso", "elastic_net", "logistic", "sgd", "linear_svm", "naive_bayes"}

RESTRAINING = {"alpha", "n_neighbors", "min_samples_leaf", "min_child_samples", "ccp_alpha"}
"""Raising these makes a model simpler. Raising the other settings below makes it more flexible."""
SETTINGS = {
    **dict.fromkeys(("ridge", "lasso", "elastic_net", "sgd"), ("alpha",)),
    **dict.fromkeys(("logistic", "linear_svm"), ("C",)),
    **dict.fromkeys(("decision_tree", "random_forest", "extra_trees"), ("max_depth", "min_samples_leaf")),
    "svm": ("C", "gamma"),
    "knn": ("n_neighbors",),
    "mlp": ("alpha", "hidden_layer_sizes"),
    "adaboost": ("n_estimators", "learning_rate"),
    "gradient_boosting": ("n_estimators", "learning_rate", "max_depth"),
    "hist_gradient_boosting": ("max_iter", "learning_rate", "max_leaf_nodes"),
    "lightgbm": ("n_estimators", "learning_rate", "num_leaves"),
}


def turn(name: str, value: Any, simpler: bool) -> str | None:
    up = (name in RESTRAINING) == simpler
    if value is None:
        return f"set `{name}`" if simpler else None
    if not up and value in (0, 1) and name not in ("alpha", "C", "gamma", "learning_rate"):
        return None
    return f"{'raise' if up else 'lower'} `{name}` (now {value})"


def changes(recipe: Recipe, simpler: bool) -> str:
    """One sentence of things to try."""
    kind, params = recipe["estimator"]["kind"], recipe["estimator"]["params"]
    steps = {step["kind"]: step["params"] for step in (recipe.get("preprocessing") or {}).get("steps") or []}
    ideas = [turn("polynomial.degree", steps["polynomial"]["degree"], simpler)] if "polynomial" in steps else []
    if kind == "linear" or (kind == "logistic" and not params["penalty"]):
        ideas += ["use `ridge` or `lasso`" if kind == "linear" else "set `penalty` to `l2`"] * simpler
    else:
        ideas += [turn(name, params[name], simpler) for name in SETTINGS.get(kind, ()) if name in params]
    if simpler:
        ideas += ["use `random_forest`"] * (kind == "decision_tree") + ["collect more rows"]
    else:
        ideas += ["add a `polynomial` step"] * (kind in STRAIGHT and "polynomial" not in steps)
        ideas += ["give a larger `budget_s` to `auto`" if kind == "blend" else "use the estimator `auto`"]
    *first, last = filter(None, ideas)
    sentence = f"{', '.join(first)}, or {last}" if first else last
    return f"{sentence[0].upper()}{sentence[1:]}."
