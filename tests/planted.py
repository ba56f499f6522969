"""Generated tables and specs, healthy or with one planted fault. Each case draws its size and noise from `random`."""

import numpy as np
import pandas as pd
from scipy.special import expit

from support import part


def columns(random, rows, count):
    """Correlated numbers on different scales, and the standard scores behind them."""
    scores = random.normal(size=(rows, count)) + 0.3 * random.normal(size=(rows, 1))
    frame = pd.DataFrame((scores * 10.0 ** random.integers(0, 3, count)).round(4)).add_prefix("x")
    return frame.assign(shop=random.choice(list("abcde"), rows)), scores


def size(random):
    return int(random.integers(400, 1500))


def noisy(random, signal, noise):
    return signal + random.normal(size=len(signal)) * signal.std() * noise


def linear_signal(random, frame, scores):
    weights = random.uniform(0.5, 1.5, scores.shape[1]) * random.choice([-1, 1], scores.shape[1])
    return scores @ weights + (frame.shop == "a").to_numpy()


def straight(random, rows=None, count=None, noise=None):
    frame, scores = columns(random, rows or size(random), count or random.integers(3, 10))
    return frame.assign(y=noisy(random, linear_signal(random, frame, scores), noise or random.uniform(0.2, 1)))


def curved(random, rows=None):
    frame, scores = columns(random, rows or size(random), 5)
    signal = scores[:, 0] ** 2 + 2 * np.sin(2 * scores[:, 1]) + scores[:, 2]
    return frame.assign(y=noisy(random, signal, random.uniform(0.2, 0.6)))


def crossed(random):
    frame, scores = columns(random, size(random), 4)
    return frame.assign(y=noisy(random, 2 * scores[:, 0] * scores[:, 1] + scores[:, 2], random.uniform(0.2, 0.6)))


def classes(random, rows=None, count=None, strength=None, shift=0.0):
    frame, scores = columns(random, rows or size(random), count or random.integers(3, 10))
    signal = linear_signal(random, frame, scores)
    chance = expit(signal / signal.std() * (strength or random.uniform(2, 4)) + shift)
    return frame.assign(y=np.where(random.random(len(frame)) < chance, "yes", "no"))


def rings(random):
    frame, scores = columns(random, size(random), 4)
    radius = noisy(random, np.hypot(scores[:, 0], scores[:, 1]), 0.3)
    return frame.assign(y=np.where(radius > np.median(radius), "yes", "no"))


def blobs(random, count=5):
    frame, _ = columns(random, size(random), 6)
    label, numbers = random.integers(count, size=len(frame)), frame.columns[:-1]
    frame[numbers] += random.normal(size=(count, 6))[label] * frame[numbers].std().to_numpy() * 1.2
    return frame.assign(y=np.array(list("ABCDEFGHIJ"))[label])


def wave(random, rows):
    x = random.uniform(-3, 3, rows)
    return pd.DataFrame({"x": x, "y": x**2 + random.normal(0, 1.5, rows)})


def gaps(random, frame, share, names=("x0", "x1", "shop")):
    return frame.assign(**{name: frame[name].mask(random.random(len(frame)) < share) for name in names})


def flipped(random, frame, share):
    return frame.assign(status=np.where((frame.y == "yes") ^ (random.random(len(frame)) < share), "closed", "open"))


def with_column(frame, make):
    return frame.assign(extra=make(frame))


def patients(random):
    frame = classes(random, 150)
    frame = frame.assign(patient=[f"p{number}" for number in range(150)]).loc[np.repeat(np.arange(150), 6)]
    return frame.assign(x0=noisy(random, frame.x0.to_numpy(), 0.3))


def copied(random, frame, share):
    return pd.concat([frame, frame.sample(frac=share, random_state=random)])


def spiked(random):
    frame = straight(random, noise=0.3)
    return frame.assign(y=frame.y + np.where(frame.index < 4, 25 * frame.y.std(), 0))


def changing(random):
    frame = straight(random, noise=0.3).assign(day=lambda frame: frame.index // 4)
    return frame.assign(y=frame.y.where(frame.index < 0.55 * len(frame), -frame.y))


def relabelled(frame, count):
    return frame.assign(y=frame.y.mask(frame.index < count, "odd"))


def case(table, estimator, **spec):
    return lambda random: (table(random), {"estimator": estimator} | spec)


def powers(degree):
    return {"steps": [part("polynomial", degree=degree)]}


def some(kind, **params):
    """An ensemble with fewer trees than usual, to save time."""
    return part(kind, **{"max_iter" if kind.startswith("hist") else "n_estimators": 40} | params)


FAULTS = {
    "overfit": {
        "unpruned tree": case(lambda r: straight(r, noise=r.uniform(0.6, 1)), "decision_tree"),
        "one neighbour": case(lambda r: classes(r, strength=2), part("knn", n_neighbors=1)),
        "too many powers": case(lambda r: straight(r, 200, 3, 0.6), "linear", preprocessing=powers(4)),
        "too many columns": case(lambda r: classes(r, 200, 70, 2), part("logistic", C=1e4, max_iter=1000)),
        "narrow kernel": case(classes, part("svm", gamma=30)),
        "reckless boosting": case(lambda r: straight(r, noise=1), some("lightgbm", learning_rate=1.0)),
    },
    "underfit": {
        "line through a curve": case(curved, "ridge"),
        "missed product": case(crossed, "linear"),
        "line through rings": case(rings, "logistic"),
        "stump": case(blobs, part("decision_tree", max_depth=1)),
        "heavy penalty": case(classes, part("logistic", C=1e-4)),
        "too few rounds": case(straight, some("lightgbm", n_estimators=3)),
        "shuffled target": case(lambda r: (f := classes(r)).assign(y=r.permutation(f.y)), "logistic"),
    },
    "unstable_cv": {
        "few rows": case(lambda r: straight(r, 32, 6, 1), "linear"),
        "extreme targets": case(spiked, "ridge"),
        "change over time": case(changing, "ridge", order_by="day", exclude=["day"]),
    },
    "leakage": {
        "amount set by the outcome": case(
            lambda r: with_column(classes(r), lambda f: (f.y == "yes") * r.uniform(1, 99, len(f))), "logistic"
        ),
        "label copied with 3% mistakes": case(lambda r: flipped(r, classes(r), 0.03), "logistic"),
        "present only for one class": case(
            lambda r: with_column(classes(r), lambda f: f.x0.where(f.y == "yes")), "decision_tree"
        ),
        "target in other units": case(
            lambda r: with_column(straight(r), lambda f: np.exp(noisy(r, f.y.to_numpy(), 0.05) / 3)), "ridge"
        ),
        "patients on both sides": case(patients, "logistic"),
    },
    "duplicate_rows": {
        "10% copied": case(lambda r: copied(r, classes(r), 0.1), "knn"),
        "all copied, no holdout": case(lambda r: copied(r, straight(r), 1), "ridge", holdout=None),
    },
    "class_imbalance": {"about 1 in 15": case(lambda r: classes(r, strength=1.5, shift=-3.5), "logistic")},
    "rare_class": {"three rows": case(lambda r: relabelled(classes(r), 3), "logistic")},
    "dropped_column": {
        "identifier": case(lambda r: with_column(straight(r), lambda f: "k" + f.index.astype(str)), "ridge")
    },
    "missing_target": {"15% empty": case(lambda r: gaps(r, straight(r), 0.15, ["y"]), "ridge")},
    "not_converged": {"three iterations": case(classes, part("logistic", max_iter=3))},
    "task_guessed": {"rating": case(lambda r: (f := straight(r)).assign(y=pd.qcut(f.y, 7, labels=False)), "logistic")},
}

HEALTHY = {
    "linear": case(straight, "linear"),
    "ridge, 150 rows": case(lambda r: straight(r, 150, 3, 0.5), "ridge"),
    "ridge, weak signal": case(lambda r: straight(r, 1500, noise=2), "ridge"),
    "ridge, almost no noise": case(lambda r: straight(r, noise=0.02), "ridge"),
    "lasso, 40 columns": case(lambda r: straight(r, count=40), part("lasso", alpha=0.02)),
    "ridge, gaps": case(lambda r: gaps(r, straight(r), 0.1), "ridge"),
    "parabola": case(lambda r: wave(r, size(r)), "linear", preprocessing=powers(2)),
    "products": case(crossed, "ridge", preprocessing=powers(2)),
    "logistic": case(classes, "logistic"),
    "logistic, weak signal": case(lambda r: classes(r, 1500, strength=1), "logistic"),
    "logistic, 1 in 5": case(lambda r: classes(r, strength=3, shift=-3), part("logistic", class_weight="balanced")),
    "softmax": case(lambda r: blobs(r, 10), "logistic"),
    "naive Bayes": case(blobs, "naive_bayes"),
    "linear SVM": case(classes, "linear_svm"),
    "SVM": case(rings, "svm"),
    "neighbours": case(blobs, part("knn", n_neighbors=15)),
    "pruned tree": case(rings, part("decision_tree", min_samples_leaf=10)),
    "forest of classes": case(classes, some("random_forest")),
    "forest of amounts": case(lambda r: curved(r, 500), some("random_forest")),
    "extra trees": case(lambda r: straight(r, 500), some("extra_trees")),
    "LightGBM": case(curved, "lightgbm"),
    "LightGBM of classes": case(classes, some("lightgbm")),
    "histogram boosting": case(rings, some("hist_gradient_boosting")),
    "patients, grouped": case(patients, part("logistic", C=0.3), group="patient"),
}
