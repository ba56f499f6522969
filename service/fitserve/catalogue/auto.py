"""The default estimator, the blend that it resolves to, and the kinds that exist for that blend."""

import math
from dataclasses import dataclass
from typing import Any

from fitserve.catalogue.entry import ANY_TASK, CLASSIFICATION, REGRESSION, SCALED, Entry
from fitserve.catalogue.params import FLAG, FRACTION, NULL, POSITIVE, Choice, ListOf, Param, Real, Values, Whole
from fitserve.errors import InvalidSpec, Location, suggest


@dataclass(frozen=True)
class Fields(Values):
    """An object with known fields, each of which has a default."""

    fields: dict[str, Param]

    def accepts(self, value: Any) -> bool:
        return isinstance(value, dict)

    def resolve(self, value: Any, task: str, loc: Location) -> dict[str, Any]:
        for name in value:
            if name not in self.fields:
                raise InvalidSpec(f"There is no field {name!r:.80}. {suggest(name, self.fields)}", loc=(*loc, name))
        return {
            name: param.resolve(value.get(name, param.default), task, (*loc, name))
            for name, param in self.fields.items()
        }

    def schema(self) -> dict[str, Any]:
        properties = {name: param.schema() for name, param in self.fields.items()}
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def __str__(self) -> str:
        return f"an object of {', '.join(self.fields)}"


@dataclass(frozen=True)
class AsInSpec(Values):
    """A part of a member, which is checked as the spec's own field of that name is."""

    name: str

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str | dict)

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "object"], "description": str(self)}

    def __str__(self) -> str:
        return f"written like the spec's {self.name}"


def blend_params(calibration: dict[str, Param], member: dict[str, Param]) -> dict[str, Param]:
    line = {"slope": Param(Real(), 1.0), "intercept": Param(Real(-math.inf), 0.0)}
    fields = {
        "preprocessing": Param(AsInSpec("preprocessing"), {}),
        "estimator": Param(AsInSpec("estimator"), "lightgbm"),
        "calibration": Param(Fields(line | calibration), {}),
        "weight": Param(Real(0, 1e9, "(]"), 1.0),
        "max_rows": Param(Whole(2) | NULL, None),
    }
    members = ListOf(Fields(fields | member), 0, 20)
    return {
        "members": Param(members, [{"estimator": "lightgbm"}, {"estimator": "averaged_mlp"}]),
        "calibration": Param(Fields(line), {}),
    }


TEMPERED = SCALED | {"impute": "none", "scale": "tempered", "text": {"kind": "tfidf", "params": {"max_features": 500}}}
TEMPERED |= {"encode": {"kind": "one_hot", "params": {"max_levels": 100}}}
SUPERVISED: dict[str, str | None] = {CLASSIFICATION: None, REGRESSION: None}

ENTRIES = [
    Entry(
        "auto",
        "Tries, tunes and blends several estimators within `budget_s`. It resolves to a `blend`.",
        SUPERVISED,
        weights=True,
        missing=True,
    ),
    Entry(
        "blend",
        "The weighted mean of calibrated members, each with its own preprocessing. With none it is the baseline.",
        SUPERVISED,
        task_params={
            CLASSIFICATION: blend_params({"floor": Param(Real(1e-12, 1e3), 1e-6)}, {})
            | {"threshold": Param(FRACTION | NULL, None), "balance": Param(Real(-2, 2), 0.0)},
            REGRESSION: blend_params({}, {"log_target": Param(FLAG, False)}),
        },
        weights=True,
        missing=True,
    ),
    Entry(
        "kernel_ridge",
        "Ridge regression on the likeness to each training row. `adapt` learns which columns count.",
        SUPERVISED,
        {
            "alpha": Param(Real(1e-6), 0.05),
            "kernel": Param(Choice("exponential", "gaussian"), "exponential"),
            "width": Param(Real(1e-3, 1e3), 2.0),
            "adapt": Param(Whole(0, 10), 0),
        },
        preprocessing=lambda params: TEMPERED,
        weights=True,
        probabilities=lambda params: False,
        quadratic=lambda params: (12_000, "averaged_mlp or lightgbm"),
    ),
    Entry(
        "averaged_mlp",
        "The mean of `networks` neural networks, each with its weights averaged over its training steps.",
        SUPERVISED,
        {
            "hidden_layer_sizes": Param(ListOf(Whole(1, 4096), 1, 8), [128, 64]),
            "steps": Param(Whole(), 300),
            "networks": Param(Whole(1, 16), 1),
            "batch_size": Param(Whole(), 64),
            "learning_rate": Param(POSITIVE, 0.003),
            "weight_decay": Param(Real(), 0.1),
        },
        preprocessing=lambda params: TEMPERED,
        weights=True,
    ),
    Entry(
        "tempered",
        "Fills and flags gaps, evens out skew, standardises and clips. `bins` adds that many ramps for each number.",
        {ANY_TASK: None},
        {"bins": Param(Whole(0, 256), 0)},
        role="scaler",
        missing=True,
    ),
]
