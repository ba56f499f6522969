"""Which rows are fitted on and which are scored."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn import model_selection as sk

from fitserve.errors import InvalidSpec
from fitserve.learning.data import Problem, Rows
from fitserve.schemas.spec import CrossValidation, SplitKind, TrainSpec

Pairs = Iterable[tuple[Rows, Rows]]


@dataclass(frozen=True)
class Split:
    """Where `train` is None it is all the other rows of `pool`, so that thousands of splits stay small."""

    pool: Rows
    test: Rows
    train: Rows | None = None

    @property
    def size(self) -> int:
        """The number of training rows."""
        return len(self.pool) - len(self.test) if self.train is None else len(self.train)

    def training(self) -> Rows:
        return self.pool[~np.isin(self.pool, self.test)] if self.train is None else self.train


def labels_of(problem: Problem, rows: Rows) -> np.ndarray | None:
    """The classes to stratify by, where there are any."""
    return None if problem.truth is None or problem.truth.classes is None else problem.truth.y[rows]


def lone(labels: np.ndarray | None, count: int) -> np.ndarray:
    """Marks the rows of classes too small to split, which stay in training."""
    return np.zeros(count, bool) if labels is None else np.bincount(labels)[labels] < 2


def in_order(problem: Problem, rows: Rows) -> Rows:
    return np.sort(rows) if problem.order is None else rows[np.argsort(problem.order[rows], kind="stable")]


def strictly_before(problem: Problem, train: Rows, test: Rows) -> Rows:
    """The training rows that share neither a moment nor a group with the scored ones."""
    if problem.order is not None:
        train = train[problem.order[train] < problem.order[test].min()]
    if problem.groups is not None:
        train = train[~np.isin(problem.groups[train], problem.groups[test])]
    if not len(train):
        raise InvalidSpec(
            "A split has no training rows that are earlier than its scored rows and from other groups. "
            "Use fewer folds, or drop `group` or `order_by`."
        )
    return train


def hold_out(problem: Problem, rows: Rows, fraction: float) -> tuple[Rows, Rows]:
    """Training and held-out rows. Inner splits use this too, so that they obey `group` and `order_by`."""
    size = math.ceil(fraction * len(rows))
    if size >= len(rows):
        raise InvalidSpec(f"{len(rows)} rows are too few to hold out {fraction:.0%}.", loc=("holdout",))
    if problem.order is not None:
        rows = in_order(problem, rows)
        moments = problem.order[rows]
        cut = np.searchsorted(moments, moments[-size]) or np.searchsorted(moments, moments[0], "right")
        cut = min(cut, len(rows) - 1)
        return strictly_before(problem, rows[:cut], rows[cut:]), rows[cut:]
    if problem.groups is not None:
        count = len(np.unique(problem.groups[rows]))
        if math.ceil(fraction * count) >= count:
            raise InvalidSpec(f"Too few groups ({count}) to hold out {fraction:.0%} of them.", loc=("group",))
        splitter = sk.GroupShuffleSplit(1, test_size=fraction, random_state=problem.seed)
        train, test = next(splitter.split(rows, groups=problem.groups[rows]))
        return rows[train], rows[test]
    labels = labels_of(problem, rows)
    kept = lone(labels, len(rows))
    free = rows[~kept]
    size = math.ceil(fraction * len(free))
    if size >= len(free):
        raise InvalidSpec("Too few rows share a class to hold any out. Set `holdout` to null.", loc=("holdout",))
    if labels is not None:
        labels = labels[~kept] if min(size, len(free) - size) >= len(np.unique(labels[~kept])) else None
    train, test = sk.train_test_split(free, test_size=fraction, random_state=problem.seed, stratify=labels)
    return np.concatenate([train, rows[kept]]), test


def usual_kind(classes: bool, grouped: bool, ordered: bool) -> SplitKind:
    return "time_series" if ordered else "group_kfold" if grouped else "stratified_kfold" if classes else "kfold"


def count_splits(cv: CrossValidation, rows: int) -> int:
    if cv.kind == "leave_one_out":
        return rows
    return math.comb(rows, min(cv.p, rows - cv.p, 64)) if cv.kind == "leave_p_out" else cv.folds * cv.repeats


def fewest_training_rows(spec: TrainSpec, rows: int) -> int:
    """The smallest of a resolved spec's fits has at most this many rows."""
    if spec.holdout and spec.holdout.fraction and not (spec.group or spec.order_by):
        rows -= int(rows * spec.holdout.fraction)
    if (cv := spec.cv) is None or spec.group:
        return rows
    scored = {"leave_one_out": 1, "leave_p_out": cv.p, "shuffle_split": int(rows * cv.fraction)}
    scored["time_series"] = rows // (cv.folds + 1) * cv.folds
    return rows - scored.get(str(cv.kind), rows // cv.folds)


def positions(cv: CrossValidation, problem: Problem, rows: Rows) -> Pairs:
    seed, labels = problem.seed, labels_of(problem, rows)
    stratified = cv.kind == "stratified_kfold" and labels is not None and np.bincount(labels).max() >= cv.folds
    if problem.groups is not None:
        if cv.kind == "shuffle_split":
            return sk.GroupShuffleSplit(cv.folds, test_size=cv.fraction, random_state=seed).split(
                rows, groups=problem.groups[rows]
            )
        by_group = sk.StratifiedGroupKFold if stratified else sk.GroupKFold
        splitters = [
            by_group(cv.folds, shuffle=cv.shuffle, random_state=seed + repeat if cv.shuffle else None)
            for repeat in range(cv.repeats)
        ]
        return [pair for splitter in splitters for pair in splitter.split(rows, labels, problem.groups[rows])]
    if cv.kind == "shuffle_split":
        return sk.ShuffleSplit(cv.folds, test_size=cv.fraction, random_state=seed).split(rows)
    if not cv.shuffle:
        return (sk.StratifiedKFold if stratified else sk.KFold)(cv.folds).split(rows, labels)
    repeated = sk.RepeatedStratifiedKFold if stratified else sk.RepeatedKFold
    return repeated(n_splits=cv.folds, n_repeats=cv.repeats, random_state=seed).split(rows, labels)


def make_splits(cv: CrossValidation, problem: Problem, rows: Rows) -> list[Split]:
    try:
        if cv.kind == "time_series":
            rows = in_order(problem, rows)
            pairs = sk.TimeSeriesSplit(cv.folds).split(rows)
            return [Split(rows, rows[test], strictly_before(problem, rows[train], rows[test])) for train, test in pairs]
        kept = lone(labels_of(problem, rows), len(rows)) & (problem.groups is None)
        free = rows[~kept]
        size = cv.p if cv.kind == "leave_p_out" else 1
        if size > len(free):
            raise ValueError("Too few rows share a class.")
        if cv.kind in ("leave_one_out", "leave_p_out"):
            return [Split(rows, free[list(test)]) for test in combinations(range(len(free)), size)]
        if cv.kind == "shuffle_split":
            pairs = positions(cv, problem, free)
            return [Split(rows, free[test], np.concatenate([free[train], rows[kept]])) for train, test in pairs]
        return [Split(rows, free[test]) for _, test in positions(cv, problem, free)]
    except ValueError as error:
        raise InvalidSpec(f"The rows cannot be split by {cv.kind}: {error} Change `cv`.", loc=("cv",)) from error
