"""A small network trained by AdamW in 32-bit floats, whose averaged weights go into scikit-learn's MLP."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, softmax
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import LabelBinarizer

from fitserve.catalogue import Entry
from fitserve.catalogue.entry import Params
from fitserve.learning.context import Fit
from fitserve.learning.estimators import Adapter

MOMENTUM, SQUARES_KEPT = 0.9, 0.98
# Step t enters the average with weight RECENCY / (t + RECENCY), so the average spans about the last fifth of them.
RECENCY = 6
# Each input has a learned gain, which moves this much faster than a weight and so mutes useless columns early.
GAIN_SPEED = 6


class Network:
    """All parameters lie in one array, so that a step of the optimiser is a few calls."""

    def __init__(self, params: Params, matrix: np.ndarray, fit: Fit, number: int) -> None:
        assert fit.y is not None
        self.params, self.random = params, np.random.default_rng([fit.problem.seed, number])
        self.centre, self.inputs = matrix.mean(axis=0), matrix.astype(np.float32)
        self.inputs -= self.centre.astype(np.float32)
        weights = np.ones(len(matrix)) if fit.weights is None else fit.weights / fit.weights.mean()
        self.weights = weights.astype(np.float32)[:, None]
        self.binarizer = None if fit.classes is None else LabelBinarizer().fit(fit.y)
        if self.binarizer is None:
            self.size, self.start = fit.y.std() or 1.0, np.array([fit.y.mean()])
            self.targets = ((fit.y - self.start) / self.size).astype(np.float32)[:, None]
        else:
            self.targets = self.binarizer.transform(fit.y).astype(np.float32)
            shares = ((self.weights * self.targets).sum(axis=0, dtype=float) + 0.5) / (len(matrix) + 1)
            self.size, self.start = 1.0, np.log(shares / (1 - shares) if len(shares) == 1 else shares)
        widths = [matrix.shape[1], *params["hidden_layer_sizes"], self.targets.shape[1]]
        self.shapes = [(widths[0], 1), *pairwise(widths), *((width,) for width in widths[1:])]
        self.values = np.zeros(sum(map(math.prod, self.shapes)), np.float32)
        gains, layers, _ = self.parts(self.values)
        gains[:] = 1 / GAIN_SPEED
        for layer in layers:
            layer[:] = self.random.normal(0, 0.7 / math.sqrt(len(layer)), layer.shape)
        self.average = self.values.copy()

    def parts(self, values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """Views of the gains, the layers' weights and their biases."""
        pieces = np.split(values, np.cumsum([math.prod(shape) for shape in self.shapes[:-1]]))
        gains, *rest = (piece.reshape(shape) for piece, shape in zip(pieces, self.shapes, strict=True))
        return gains, rest[: len(rest) // 2], rest[len(rest) // 2 :]

    def batches(self) -> Iterator[np.ndarray]:
        while True:
            order = self.random.permutation(len(self.inputs))
            yield from np.array_split(order, max(1, len(order) // self.params["batch_size"]))

    def errors(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The gradient of the batch's mean loss in the last layer's outputs."""
        if self.binarizer is not None:
            outputs += self.start
            outputs = expit(outputs) if outputs.shape[1] == 1 else softmax(outputs, axis=1)
        return (outputs - self.targets[rows]) * (self.weights[rows] / len(rows))

    def train(self) -> Iterator[int]:
        """Yields the count after each step. The rate is constant, so a shorter run is the start of a longer one."""
        gradient, velocity, squares, spare = np.zeros((4, len(self.values)), np.float32)
        gains, layers, biases = self.parts(self.values)
        gain_slopes, layer_slopes, bias_slopes = self.parts(gradient)
        rate, decaying = self.params["learning_rate"], self.values[len(gains) :]
        for step, rows in zip(range(1, self.params["steps"] + 1), self.batches(), strict=False):
            used, seen = [layers[0] * (GAIN_SPEED * gains), *layers[1:]], [self.inputs.take(rows, axis=0)]
            for layer, bias in zip(used[:-1], biases, strict=False):
                seen.append(np.maximum(seen[-1] @ layer + bias, 0))
            errors = self.errors(seen[-1] @ used[-1] + biases[-1], rows)
            for depth in reversed(range(len(layers))):
                np.matmul(seen[depth].T, errors, out=layer_slopes[depth])
                errors.sum(axis=0, out=bias_slopes[depth])
                if depth:
                    errors = np.dot(errors, used[depth].T) * (seen[depth] > 0)
            gain_slopes[:, 0] = np.einsum("ij,ij->i", layer_slopes[0], layers[0])
            layer_slopes[0] *= gains
            # Keeps the moments of a dead unit from decaying into subnormal floats, which are slow.
            gradient += 1e-15
            velocity *= MOMENTUM
            velocity += gradient
            squares *= SQUARES_KEPT
            squares += np.square(gradient, out=spare)
            np.sqrt(squares, out=spare)
            spare += 1e-7
            np.divide(velocity, spare, out=spare)
            unbiased = math.sqrt((1 - SQUARES_KEPT**step) / (1 - SQUARES_KEPT)) * (1 - MOMENTUM) / (1 - MOMENTUM**step)
            spare *= rate * unbiased
            decaying *= max(0.0, 1 - rate * self.params["weight_decay"])
            self.values -= spare
            np.subtract(self.values, self.average, out=spare)
            spare *= RECENCY / (step + RECENCY)
            self.average += spare
            yield step

    def averaged(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The averaged weights and biases, which take and give values in their own units."""
        if not np.isfinite(self.average).all():
            raise ValueError("Its weights diverged. Lower `learning_rate`, or scale the columns.")
        gains, layers, biases = self.parts(self.average.astype(float))
        layers[0] = layers[0] * (GAIN_SPEED * gains)
        biases[0] = biases[0] - self.centre @ layers[0]
        layers[-1], biases[-1] = layers[-1] * self.size, biases[-1] * self.size + self.start
        return layers, biases


class Committee:
    """Networks from different starts, trained in step. Side by side they are one network, which gives their mean."""

    def __init__(self, params: Params, matrix: np.ndarray, fit: Fit) -> None:
        self.networks = [Network(params, matrix, fit, number) for number in range(params["networks"])]

    def train(self) -> Iterator[int]:
        return (steps[0] for steps in zip(*(network.train() for network in self.networks), strict=True))

    def model(self) -> Any:
        layers, biases = zip(*(network.averaged() for network in self.networks), strict=True)
        first, *middle, last = zip(*layers, strict=True)
        *hidden, final = zip(*biases, strict=True)
        binarizer, widths = self.networks[0].binarizer, tuple(sum(map(len, bias)) for bias in hidden)
        model = (MLPRegressor if binarizer is None else MLPClassifier)(hidden_layer_sizes=widths)
        model.coefs_ = [np.hstack(first), *(block_diag(*layer) for layer in middle), np.vstack(last) / len(last)]
        model.intercepts_ = [*map(np.concatenate, hidden), np.mean(final, axis=0)]
        model.n_features_in_, model.n_outputs_, model.n_layers_ = len(first[0]), len(final[0]), len(widths) + 2
        model.out_activation_ = "identity"
        if binarizer is not None:
            model._label_binarizer, model.classes_ = binarizer, binarizer.classes_
            model.out_activation_ = "logistic" if model.n_outputs_ == 1 else "softmax"
        return model


class AveragedMLP(Adapter):
    def fit(self, entry: Entry, params: Params, matrix: Any, fit: Fit) -> Any:
        committee = Committee(params, matrix, fit)
        for _ in committee.train():
            pass
        return committee.model()


ADAPTERS = {("estimator", "averaged_mlp"): AveragedMLP()}
