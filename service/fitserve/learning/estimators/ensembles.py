"""Estimators made of others.

Bagging and AdaBoost copy and fit their member themselves. The members of the rest are fitted here like any estimator,
so that they have weights, categories and honest inner splits, and are then put into the library's object.
"""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import LabelBinarizer, LabelEncoder
from sklearn.utils import Bunch

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.data import Truth
from fitserve.learning.estimators import Adapter, build_part, fit_estimator
from fitserve.learning.inner import inner_folds
from fitserve.learning.output import output_of


def relabelled(fit: Fit, y: np.ndarray, classes: np.ndarray) -> Fit:
    """The same rows with other classes, which the estimator knows by their numbers."""
    assert fit.problem.truth is not None
    truth = Truth(y, classes, weights=fit.problem.truth.weights)
    return replace(fit, problem=replace(fit.problem, truth=truth), final=False)


def numbered(fit: Fit) -> Fit:
    """The library's ensembles number the classes that their rows have, and give their members those numbers."""
    truth = fit.problem.truth
    if truth is None or truth.classes is None:
        return fit
    present = np.unique(truth.y[fit.rows])
    return relabelled(fit, np.searchsorted(present, truth.y), truth.classes[present])


class Composite(Adapter):
    def member_fit(self, fit: Fit) -> Fit:
        return numbered(fit)

    def arguments(self, params: Params, fit: Fit) -> Params:
        inner, arguments = self.member_fit(fit), dict(params)
        for name in {"estimator", "final_estimator"} & set(params):
            arguments[name] = build_part(params[name], inner)
        if "estimators" in params:
            parts = enumerate(params["estimators"])
            arguments["estimators"] = [(f"{part['kind']}_{place}", build_part(part, inner)) for place, part in parts]
        return arguments


class Bagging(Composite):
    def member_fit(self, fit: Fit) -> Fit:
        """Each copy has its own columns, so none can be told which are categories."""
        return replace(numbered(fit), categorical=())


class AdaBoost(Composite):
    def member_fit(self, fit: Fit) -> Fit:
        return fit


class Voting(Composite):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model, inner = self.build(entry, params, fit), numbered(fit)
        model.estimators_ = [fit_estimator(part, matrix, inner) for part in params["estimators"]]
        model.named_estimators_ = Bunch(**dict(zip(dict(model.estimators), model.estimators_, strict=True)))
        if fit.classes is not None:
            model.le_ = LabelEncoder().fit(fit.y)
            model.classes_ = model.le_.classes_
        return model


def opinions(member: Any, matrix: Any, classes: np.ndarray | None) -> np.ndarray:
    """A member's columns for the final estimator, as the library's stacking makes them."""
    output = output_of(member, matrix, classes)
    said = output.scores if output.proba is None else output.proba
    if said is None:
        return output.values[:, None]
    lowest = said[np.isfinite(said)].min()
    return np.maximum(said, lowest)[:, said.shape[1] == 2 :]


class Stacking(Composite):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        inner, parts = numbered(fit), params["estimators"]
        assert fit.y is not None
        members = [fit_estimator(part, matrix, inner) for part in parts]
        widths = [opinions(member, matrix[:1], inner.classes).shape[1] for member in members]
        blocks, scored = [], []
        for train, test in inner_folds(inner, params["cv"], shuffle=False):
            learned, asked, fold = matrix[train], matrix[test], inner.part(train)
            said = [opinions(fit_estimator(part, learned, fold), asked, inner.classes) for part in parts]
            blocks.append(np.hstack([columns[:, :width] for columns, width in zip(said, widths, strict=True)]))
            scored.append(test)
        # The rows that no fold scored are too early or too rare; a class that only they have must still be learned.
        places = np.concatenate(scored)
        if inner.classes is not None and len(rare := np.flatnonzero(~np.isin(fit.y, fit.y[places]))):
            blocks.append(np.hstack([opinions(member, matrix[rare], inner.classes) for member in members]))
            places = np.concatenate([places, rare])
        order = np.argsort(places)
        places, table = places[order], np.vstack(blocks)[order]
        if params["passthrough"]:
            both = [table, matrix[places]]
            table = sparse.hstack(both, "csr") if sparse.issparse(matrix) else np.hstack(both)
        final = fit_estimator(params["final_estimator"], table, replace(inner.part(places), categorical=()))
        model = self.build(entry, params, fit)
        unfitted = model.get_params(deep=False)
        # The library sets itself up around fitted members on one row of each class.
        few = np.arange(2) if fit.classes is None else np.unique(fit.y, return_index=True)[1]
        stand_in = DummyRegressor() if fit.classes is None else DummyClassifier()
        model.set_params(estimators=list(zip(dict(model.estimators), members, strict=True)))
        model.set_params(cv="prefit", final_estimator=stand_in).fit(matrix[few], fit.y[few])
        model.final_estimator_ = final
        return model.set_params(**unfitted)


class OneVsRest(Composite):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model, truth = self.build(entry, params, fit), numbered(fit).problem.truth
        assert truth is not None
        model.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(fit.y)
        model.classes_, model.n_features_in_ = model.label_binarizer_.classes_, matrix.shape[1]
        model.estimators_ = [
            fit_estimator(params["estimator"], matrix, relabelled(fit, (truth.y == label).astype(int), np.arange(2)))
            for label in range(len(model.classes_) == 2, len(model.classes_))
        ]
        return model


class OneVsOne(Composite):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        model, truth = self.build(entry, params, fit), numbered(fit).problem.truth
        assert truth is not None and fit.y is not None
        model.classes_, model.n_features_in_, model.pairwise_indices_ = np.unique(fit.y), matrix.shape[1], None
        model.estimators_, labels = [], truth.y[fit.rows]
        for first, second in combinations(range(len(model.classes_)), 2):
            places = np.flatnonzero((labels == first) | (labels == second))
            pair = relabelled(fit.part(places), (truth.y == second).astype(int), np.arange(2))
            model.estimators_.append(fit_estimator(params["estimator"], matrix[places], pair))
        return model


ADAPTERS = {
    ("estimator", "bagging"): Bagging(),
    ("estimator", "adaboost"): AdaBoost(),
    ("estimator", "voting"): Voting(),
    ("estimator", "stacking"): Stacking(),
    ("estimator", "one_vs_rest"): OneVsRest(),
    ("estimator", "one_vs_one"): OneVsOne(),
}
