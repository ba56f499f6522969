"""Kernel ridge regression, on the numbers of a target or on its classes coded as -1 and 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelBinarizer

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter
from fitserve.learning.estimators.chains import Chain, ending_in

MOST_ROWS_ADAPTED, MOST_OUTPUTS_ADAPTED, ALPHA_ADAPTED = 1200, 12, 0.1
MOST_COLUMNS_ROTATED = 200
# Added to each squared distance, so that the square root does not magnify rounding errors near zero.
SOFTENING = 1e-5
# Under this penalty the system is too ill-conditioned for 32-bit floats, which are twice as quick.
LEAST_ALPHA_IN_32_BITS = 3e-3


def squared_distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = rows @ (-2 * centres).T
    squares += np.einsum("ij,ij->i", rows, rows)[:, None] + SOFTENING
    squares += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(squares, SOFTENING, out=squares)


def likeness(squares: np.ndarray, exponential: bool) -> np.ndarray:
    """Turns squared distances into the kernel's values, in place."""
    if exponential:
        np.sqrt(squares, out=squares)
    return np.exp(np.negative(squares, out=squares), out=squares)


def solve(kernel: np.ndarray, penalties: np.ndarray, targets: np.ndarray) -> np.ndarray:
    system = kernel.copy()
    system[np.diag_indices_from(system)] += penalties
    factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets.astype(kernel.dtype), check_finite=False)


def to_unit(rows: np.ndarray, width: float) -> float:
    """The factor that puts two typical rows 1 / `width` apart."""
    return 1 / (width * (float(np.sqrt(2 * rows.var(axis=0).sum())) or 1.0))


def adapted(rows: np.ndarray, targets: np.ndarray, rounds: int) -> np.ndarray:
    """A linear map that stretches the directions in which the fitted function changes, and shrinks the rest.

    This is the recursive feature machine of Radhakrishnan and others: the root of the mean outer product of the
    gradients. It is a matrix for narrow tables and a factor a column for wide ones.
    """
    count = rows.shape[1]
    rotate = count <= MOST_COLUMNS_ROTATED
    stretch = np.eye(count, dtype=rows.dtype) if rotate else np.ones(count, rows.dtype)
    apply: Any = np.matmul if rotate else np.multiply
    for _ in range(rounds):
        mapped = apply(rows, stretch)
        mapped *= to_unit(mapped, 2.0)
        squares = squared_distances(mapped, mapped)
        pull = np.where(squares > 10 * SOFTENING, 1 / np.sqrt(squares), 0)
        kernel = likeness(squares, True)
        pull *= kernel
        moments = np.zeros(stretch.shape)
        for dual in solve(kernel, np.full(len(rows), ALPHA_ADAPTED), targets).T:
            slopes = apply(pull @ (dual[:, None] * mapped) - (pull @ dual)[:, None] * mapped, stretch)
            moments += slopes.T @ slopes if rotate else (slopes * slopes).sum(axis=0)
        if not moments.any():
            break
        if rotate:
            sizes, axes = np.linalg.eigh((moments + np.diag(moments.diagonal())) / moments.max())
            stretch = ((axes * np.sqrt(sizes.clip(0))) @ axes.T).astype(rows.dtype)
        else:
            stretch = np.sqrt(moments / moments.max()).astype(rows.dtype)
    return stretch.astype(float)


@dataclass
class Machine:
    """What the fits at every penalty share."""

    placing: Chain
    """From prepared rows to the space of the centres."""
    centres: np.ndarray
    exponential: bool
    targets: np.ndarray
    weights: np.ndarray
    binarizer: LabelBinarizer | None

    @classmethod
    def of(cls, params: Params, matrix: np.ndarray, fit: Fit) -> "Machine":
        assert fit.y is not None
        weights = np.ones(len(matrix)) if fit.weights is None else fit.weights
        matrix, y, weights = matrix[weights > 0], fit.y[weights > 0], weights[weights > 0]
        binarizer = None if fit.classes is None else LabelBinarizer(neg_label=-1).fit(y)
        targets = (y if binarizer is None else binarizer.transform(y)).reshape(len(y), -1).astype(float)
        mean = matrix.mean(axis=0)
        centres = matrix - mean
        placing: Chain = [partial(np.add, -mean)]
        if params["adapt"]:
            some = np.random.default_rng(fit.problem.seed).permutation(len(y))[:MOST_ROWS_ADAPTED]
            centred = (targets - targets.mean(axis=0))[some][:, np.argsort(-targets.var(axis=0))[:MOST_OUTPUTS_ADAPTED]]
            stretch = adapted(centres[some].astype(np.float32), centred / (centred.std() or 1), params["adapt"])
            placing.append(methodcaller("dot", stretch) if stretch.ndim == 2 else partial(np.multiply, stretch))
            centres = placing[-1](centres)
        placing.append(partial(np.multiply, to_unit(centres, params["width"])))
        exponential = params["kernel"] == "exponential"
        return cls(placing, placing[-1](centres), exponential, targets, weights / weights.mean(), binarizer)

    def kernel(self, placed: np.ndarray, dtype: type) -> np.ndarray:
        return likeness(squared_distances(placed.astype(dtype), self.centres.astype(dtype)), self.exponential)

    def solutions(self, alphas: Sequence[float]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The coefficients and intercept at each penalty."""
        kernel = self.kernel(self.centres, np.float32 if min(alphas) >= LEAST_ALPHA_IN_32_BITS else np.float64)
        mean = self.weights @ self.targets / len(self.weights)
        size = np.abs(self.targets - mean).max() or 1.0
        for alpha in alphas:
            penalties = np.minimum(alpha / self.weights, 1e12)
            yield size * solve(kernel, penalties, (self.targets - mean) / size).astype(float), mean


class KernelRidge(Adapter):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Pipeline:
        machine = Machine.of(params, matrix, fit)
        dual, mean = next(machine.solutions([params["alpha"]]))
        chain: Chain = [*machine.placing, partial(euclidean_distances, Y=machine.centres, squared=True)]
        chain += [partial(np.add, SOFTENING), *[np.sqrt] * machine.exponential, np.negative, np.exp]
        learned = {"n_features_in_": len(dual), "coef_": dual[:, 0] if dual.shape[1] == 1 else dual.T}
        if machine.binarizer is None:
            return ending_in(Ridge(params["alpha"]), chain, intercept_=mean[0], **learned)
        learned |= {"_label_binarizer": machine.binarizer, "classes_": machine.binarizer.classes_}
        return ending_in(RidgeClassifier(params["alpha"]), chain, intercept_=mean, **learned)


ADAPTERS = {("estimator", "kernel_ridge"): KernelRidge()}
