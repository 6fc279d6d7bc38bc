"""Read handwritten account numbers whose last digit is Luhn's check digit.

The most probable valid number may take a digit's second choice, so what counts is how each image's
probabilities compare with the others'. Run `python -m examples.check_digits DATA_FOLDER`.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import log_softmax, logsumexp

from benchmarks.data import mnist
from benchmarks.markdown import header, row
from suresvm import SVC
from suresvm.features import ConcavityContour
from suresvm.metrics import ErrorRejectCurve

LENGTH = 10
DIGITS = np.arange(10)


def luhn_terms(length: int) -> np.ndarray:
    """What each digit adds at each position. A valid number's terms sum to a multiple of 10."""
    doubled = 2 * DIGITS - 9 * (DIGITS > 4)
    return np.array([doubled if (length - k) % 2 == 0 else DIGITS for k in range(length)])


def read(log_proba: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From numbers x positions x digits: the best valid numbers, and their probabilities."""
    count, length, _ = log_proba.shape
    terms, choices = luhn_terms(length), []
    best = total = np.tile(np.where(DIGITS == 0, 0, -np.inf), (count, 1))  # by the sum so far
    for position in range(length):
        before, own = (DIGITS[:, None] - terms[position]) % 10, log_proba[:, None, position]
        scores = best[:, before] + own
        choices.append(scores.argmax(axis=2))
        best, total = scores.max(axis=2), logsumexp(total[:, before] + own, axis=2)
    numbers, remainder = np.empty((count, length), int), np.zeros(count, int)
    for position in reversed(range(length)):
        numbers[:, position] = choices[position][np.arange(count), remainder]
        remainder = (remainder - terms[position, numbers[:, position]]) % 10
    return numbers, np.exp(best[:, 0] - total[:, 0])


def write_numbers(digits: np.ndarray, count: int) -> np.ndarray:
    """Valid numbers, as positions in the labelled images."""
    random = np.random.default_rng(0)
    images = random.integers(len(digits), size=(10 * count, LENGTH))
    return images[luhn_terms(LENGTH)[np.arange(LENGTH), digits[images]].sum(axis=1) % 10 == 0]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=20_000, help="training images")
    parser.add_argument("--numbers", type=int, default=50_000, help="about how many to read")
    options = parser.parse_args(arguments)
    (images, y), (test_images, digits) = (mnist(options.data, part) for part in ("train", "t10k"))
    X, X_test = map(ConcavityContour().transform, (images[: options.rows], test_images))

    svc = SVC(C=10, decoder="blend").fit(X, y[: options.rows])
    one_against_all = svc.with_decoder("softmax")
    systems = {"uncalibrated margins": log_softmax(one_against_all.margins(X_test), axis=1)}
    for name in ("softmax", "sigmoid", "resemblance", "coupling", "blend"):
        systems[name] = svc.with_decoder(name).predict_log_proba(X_test)

    written = write_numbers(digits, options.numbers)
    columns = ("wrong, digit by digit", "wrong, with the check", "rejected below 0.99")
    header(
        f"{len(written):,} numbers", "", *columns, "wrong of the rest", "rejected for 0.1% wrong"
    )
    for name, log_proba in systems.items():
        numbers, probability = read(log_proba[written])
        wrong, sure = (numbers != digits[written]).any(axis=1), probability >= 0.99
        figures = [
            (log_proba.argmax(axis=1) != digits)[written].any(axis=1).mean(),
            wrong.mean(),
            1 - sure.mean(),
            wrong[sure].mean() if sure.any() else None,
            ErrorRejectCurve.of(probability, wrong).reject_rate_at(0.001),
        ]
        row(name, *("" if figure is None else f"{figure:.2%}" for figure in figures))


if __name__ == "__main__":
    main()
