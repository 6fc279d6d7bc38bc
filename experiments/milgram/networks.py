"""The paper's multi-layer perceptron, and a modern one. Both are tuned on training writers."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numba
import numpy as np
from scipy.special import expit, log_expit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments.milgram.data import Digits

HIDDEN, MOMENTUM = 80, 0.9


class Perceptron:
    """Sigmoid units, sum of squares, sequential gradient descent with momentum."""

    def __init__(self, X: np.ndarray, rate: float, standardise: bool, seed: int) -> None:
        self.rate, self.random = np.float32(rate), np.random.default_rng(seed)
        self.scaler = StandardScaler(with_std=standardise).fit(X)
        shapes = [(HIDDEN, X.shape[1] + 1), (10, HIDDEN + 1)]  # the last weight is the bias
        self.weights = [np.float32(self.random.normal(0, s[1] ** -0.5, s)) for s in shapes]
        self.velocities = [np.zeros_like(layer) for layer in self.weights]

    def inputs(self, X: np.ndarray) -> np.ndarray:
        return np.float32(np.column_stack([self.scaler.transform(X), np.ones(len(X))]))

    def epoch(self, inputs: np.ndarray, y: np.ndarray) -> None:
        order = self.random.permutation(len(y))
        _epoch(inputs, y, order, *self.weights, *self.velocities, self.rate)

    def log_outputs(self, X: np.ndarray) -> np.ndarray:
        hidden = expit(self.inputs(X) @ self.weights[0].T)
        return log_expit(np.float64(hidden @ self.weights[1][:, :-1].T + self.weights[1][:, -1]))


@numba.njit(nogil=True, fastmath=True)
def _epoch(inputs, y, order, first, second, first_velocity, second_velocity, rate):
    hidden, back = np.ones(HIDDEN + 1, np.float32), np.empty(HIDDEN + 1, np.float32)
    for row in order:
        for unit in range(HIDDEN):
            hidden[unit] = _unit(first[unit], inputs[row])
        back[:] = 0
        for digit in range(10):
            output = _unit(second[digit], hidden)
            delta = np.float32((output - (digit == y[row])) * output * (1 - output))
            for unit in range(HIDDEN):
                back[unit] += delta * second[digit, unit]
            _move(second[digit], second_velocity[digit], rate * delta, hidden)
        for unit in range(HIDDEN):
            delta = np.float32(back[unit] * hidden[unit] * (1 - hidden[unit]))
            _move(first[unit], first_velocity[unit], rate * delta, inputs[row])


@numba.njit(fastmath=True, inline="always")
def _unit(weights, values):
    total = np.float32(0)
    for k in range(len(values)):
        total += weights[k] * values[k]
    return 1 / (1 + np.exp(-min(max(total, -12), 12)))  # further out, updates become subnormal


@numba.njit(fastmath=True, inline="always")
def _move(weights, velocity, step, values):
    for k in range(len(values)):
        # The tiny constant keeps an idle velocity from decaying into slow subnormal numbers.
        velocity[k] = np.float32(MOMENTUM) * velocity[k] - step * values[k] + np.float32(1e-20)
        weights[k] += velocity[k]


def paper_network(train: Digits, split, epochs: int, seed: int) -> tuple[Perceptron, dict]:
    fit, check = split

    def trial(setting: tuple[float, bool]) -> tuple[float, int, tuple[float, bool]]:
        network, losses = Perceptron(train.X[fit], *setting, seed), []
        inputs = network.inputs(train.X[fit])
        for _ in range(epochs):
            network.epoch(inputs, train.y[fit])
            outputs = np.exp(network.log_outputs(train.X[check]))
            losses.append(np.sum((outputs - np.eye(10)[train.y[check]]) ** 2))
        return min(losses), int(np.argmin(losses)) + 1, setting

    with ThreadPoolExecutor(2) as pool:
        _, best_epochs, setting = min(
            pool.map(trial, product((0.01, 0.03, 0.1, 0.3), (False, True)))
        )
    network = Perceptron(train.X, *setting, seed)
    inputs = network.inputs(train.X)
    for _ in range(best_epochs):
        network.epoch(inputs, train.y)
    return network, {"rate": setting[0], "standardised": setting[1], "epochs": best_epochs}


def modern_network(train: Digits, split, epochs: int, seed: int):
    """ReLU units, cross-entropy, Adam and weight decay."""

    def trained(rows, decay: float, count: int):
        scaler = StandardScaler().fit(train.X[rows])
        network = MLPClassifier((256, 256), alpha=decay, random_state=seed)
        inputs = np.float32(scaler.transform(train.X[rows]))
        for _ in range(count):
            yield make_pipeline(
                scaler, network.partial_fit(inputs, train.y[rows], classes=np.arange(10))
            )

    fit, check = split
    _, count, decay = min(
        (
            -np.log(m.predict_proba(train.X[check])[np.arange(len(check)), train.y[check]]).mean(),
            k,
            decay,
        )
        for decay in (1e-3, 1e-2, 1e-1)
        for k, m in enumerate(trained(fit, decay, epochs), 1)
    )
    *_, network = trained(slice(None), decay, count)
    return network, {"weight decay": decay, "epochs": count}
