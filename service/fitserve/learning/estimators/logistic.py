"""scikit-learn spells logistic regression's penalty as `C` and `l1_ratio`."""

import math

from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter


class Logistic(Adapter):
    def arguments(self, params: Params, fit: Fit) -> Params:
        arguments = super().arguments(params, fit)
        penalty = arguments.pop("penalty")
        if penalty is None:
            return arguments | {"C": math.inf, "l1_ratio": 0.0}
        if penalty == "l1":
            arguments["l1_ratio"] = 1.0
        if arguments["l1_ratio"] and arguments["solver"] == "lbfgs":
            arguments["solver"] = "saga"
        return arguments


ADAPTERS = {("estimator", "logistic"): Logistic()}
