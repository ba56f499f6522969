"""Tuning: a candidate near one that has done well."""

from dataclasses import replace

import numpy as np

from fitserve.learning.auto.attempts import Candidate

# For each parameter: its least and greatest value, and the standard deviation of a step in its logarithm.
RANGES: dict[str, dict[str, tuple[float, float, float]]] = {
    "lightgbm": {
        "learning_rate": (0.015, 0.3, 0.4),
        "num_leaves": (3, 255, 0.7),
        "colsample_bytree": (0.1, 1.0, 0.4),
        "min_child_samples": (2, 200, 0.9),
        "reg_lambda": (0.01, 100.0, 1.5),
        "max_bin": (15, 2047, 0.7),
    },
    "averaged_mlp": {
        "learning_rate": (0.001, 0.02, 0.5),
        "weight_decay": (0.01, 5.0, 1.0),
        "batch_size": (16, 512, 0.4),
    },
    "kernel_ridge": {"width": (0.2, 10.0, 0.6)},
    "extra_trees": {"max_features": (0.05, 1.0, 0.6), "min_samples_leaf": (1, 1000, 0.6)},
}
LAYERS = [128, 64], [256, 128], [128, 128, 64], [256, 128, 64], [256]


def varied(leader: Candidate, number: int, random: np.random.Generator) -> Candidate:
    params = dict(leader.member["estimator"]["params"])
    for name, (low, high, step) in RANGES[leader.kind].items():
        value = float(np.clip(params[name] * np.exp(random.normal(0, step)), low, high))
        params[name] = round(value) if isinstance(low, int) else float(f"{value:.2g}")
    if leader.kind == "averaged_mlp":
        params["hidden_layer_sizes"] = LAYERS[random.integers(len(LAYERS))]
    if leader.kind == "kernel_ridge":
        params["adapt"] = int(random.integers(4))
    member = leader.member | {"estimator": {"kind": leader.kind, "params": params}}
    return replace(leader, name=f"{leader.name.partition('#')[0]}#{number}", member=member)
