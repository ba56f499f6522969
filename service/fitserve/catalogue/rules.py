"""Association rules."""

from fitserve.catalogue.entry import Entry
from fitserve.catalogue.params import NULL, SHARE, Param, Real, Whole
from fitserve.catalogue.unlabelled import ASSOCIATION_RULES

SHARED = {
    "min_confidence": Param(Real(0, 1), 0.5),
    "min_lift": Param(Real(), 0.0),
    "max_len": Param(Whole(2, 100) | NULL, None),
    "max_rules": Param(Whole(1, 100_000), 10_000),
    "max_suggestions": Param(Whole(1, 10_000), 10),
}

ENTRIES = [
    Entry(
        "auto",
        "FP-growth, with the highest `min_support` that gives a useful number of rules.",
        {ASSOCIATION_RULES: None},
        SHARED | {"min_confidence": Param(Real(0, 1), 0.3), "min_lift": Param(Real(), 1.1)},
    ),
    Entry(
        "fp_growth",
        "Rules of the form: baskets with these items tend to have those too.",
        {ASSOCIATION_RULES: None},
        {"min_support": Param(SHARE, 0.01)} | SHARED,
    ),
]
