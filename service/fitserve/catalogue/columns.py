"""How columns become numbers: scalers, category encoders and text vectorisers."""

from fitserve.catalogue.entry import ANY_TASK, Entry
from fitserve.catalogue.params import FLAG, NULL, Choice, ListOf, Param, Whole

MAX_LEVELS = Param(Whole() | NULL, None)

ENTRIES = [
    Entry("none", "Leaves numbers as they are.", {ANY_TASK: None}, role="scaler"),
    Entry(
        "standard",
        "Zero mean and unit variance.",
        {ANY_TASK: "sklearn.preprocessing.StandardScaler"},
        {"with_mean": Param(FLAG, True), "with_std": Param(FLAG, True)},
        role="scaler",
    ),
    Entry(
        "one_hot",
        "A 0/1 column for each level, or for the `max_levels` commonest. Other levels are all zeros.",
        {ANY_TASK: None},
        {"max_levels": MAX_LEVELS, "drop": Param(Choice("first", None), None)},
        role="encoder",
    ),
    Entry(
        "ordinal",
        "Each level's place in sorted order, or that of the `max_levels` commonest. Other levels are -1.",
        {ANY_TASK: None},
        {"max_levels": MAX_LEVELS},
        role="encoder",
    ),
    Entry(
        "tfidf",
        "A TF-IDF column for each of the commonest words.",
        {ANY_TASK: "sklearn.feature_extraction.text.TfidfVectorizer"},
        {
            "max_features": Param(Whole(1, 1_000_000), 20_000),
            "ngram_range": Param(ListOf(Whole(1, 5), 2, 2), [1, 1]),
            "sublinear_tf": Param(FLAG, False),
        },
        role="vectoriser",
    ),
]
