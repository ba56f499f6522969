"""Estimators that learn by gradient descent, one pass over the rows at a time."""

from fitserve.catalogue.boosting import VALIDATION
from fitserve.catalogue.entry import CLASSIFICATION, REGRESSION, SCALE_TARGET, SCALED, Entry, both
from fitserve.catalogue.linear import INTERCEPT, TOLERANCE
from fitserve.catalogue.params import CLASS_WEIGHT, FLAG, NULL, POSITIVE, Choice, ListOf, Param, Real, Whole

AUTO = Choice("auto")
DECAY = Real(0, 1, "[)")
SHARED = {
    "alpha": Param(Real(), 1e-4),
    "shuffle": Param(FLAG, True),
    "power_t": Param(Real(), 0.5),
    "early_stopping": Param(FLAG, False),
    "validation_fraction": VALIDATION,
}
# Each level costs a weight for every unit of the first layer, in every step.
FOR_NETWORKS = SCALED | {
    "encode": {"kind": "one_hot", "params": {"max_levels": 1000}},
    "text": {"kind": "tfidf", "params": {"max_features": 2000}},
}

ENTRIES = [
    Entry(
        "sgd",
        'A linear model by stochastic (`batch_size` 1), mini-batch or batch (`"all"`) gradient descent.',
        both("sklearn.linear_model.SGD"),
        SHARED
        | {
            "batch_size": Param(Whole() | Choice("all"), 1),
            "penalty": Param(Choice("l2", "l1", "elasticnet", None), "l2"),
            "l1_ratio": Param(Real(0, 1), 0.15),
            "fit_intercept": INTERCEPT,
            "learning_rate": Param(Choice("auto", "constant", "optimal", "invscaling", "adaptive"), "auto"),
            "eta0": Param(AUTO | POSITIVE, "auto"),
            "max_iter": Param(Whole(), 1000),
            "tol": Param(AUTO | Real() | NULL, "auto"),
            "n_iter_no_change": Param(Whole(), 5),
            "average": Param(FLAG, False),
        },
        {
            CLASSIFICATION: {
                "loss": Param(Choice("hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron"), "hinge"),
                "class_weight": CLASS_WEIGHT,
            },
            REGRESSION: SCALE_TARGET
            | {
                "loss": Param(
                    Choice("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"),
                    "squared_error",
                ),
                "epsilon": Param(Real(), 0.1),
                "power_t": Param(Real(), 0.25),
            },
        },
        weights=True,
        update=True,
        sparse=True,
        probabilities=lambda params: params["loss"] in ("log_loss", "modified_huber"),
        splits_rows=lambda params: params["early_stopping"],
        faults=lambda params: {
            "the learning rate 'optimal' needs `alpha` above 0": params["learning_rate"] == "optimal"
            and not params["alpha"],
            "`average` needs a `batch_size` of 1": params["average"] and params["batch_size"] != 1,
        },
    ),
    Entry(
        "mlp",
        "A neural network of fully connected layers.",
        both("sklearn.neural_network.MLP"),
        SHARED
        | {
            "hidden_layer_sizes": Param(ListOf(Whole(1, 10_000), 0, 20) | Whole(1, 10_000), [100]),
            "activation": Param(Choice("relu", "tanh", "logistic", "identity"), "relu"),
            "solver": Param(Choice("adam", "sgd", "lbfgs"), "adam"),
            "batch_size": Param(AUTO | Whole(), "auto"),
            "learning_rate": Param(Choice("constant", "invscaling", "adaptive"), "constant"),
            "learning_rate_init": Param(POSITIVE, 1e-3),
            "max_iter": Param(Whole(), 200),
            "tol": TOLERANCE,
            "n_iter_no_change": Param(Whole(), 10),
            "momentum": Param(Real(0, 1), 0.9),
            "nesterovs_momentum": Param(FLAG, True),
            "beta_1": Param(DECAY, 0.9),
            "beta_2": Param(DECAY, 0.999),
            "epsilon": Param(POSITIVE, 1e-8),
        },
        {REGRESSION: SCALE_TARGET},
        preprocessing=lambda params: FOR_NETWORKS,
        weights=True,
        update=True,
        sparse=True,
        splits_rows=lambda params: params["early_stopping"],
        faults=lambda params: {
            "`early_stopping` needs the solver 'adam' or 'sgd'": params["early_stopping"]
            and params["solver"] == "lbfgs"
        },
    ),
]
