"""Draws docs/images/concepts.png: from binary SVMs to probabilities to decisions."""

from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from suresvm import SVC, RejectClassifier, read_table

HERE = Path(__file__).parent
COLUMNS = ["bill_length_mm", "bill_depth_mm"]
COLOURS = np.array([to_rgb(name) for name in ("#2a78b5", "#e8862a", "#2f9e6e")])
MARKERS = "o^s"
REJECTED = 0.75
"""The shade of grey."""
STEPS = 300


def draw() -> Figure:
    penguins = read_table(HERE / "penguins.csv").dropna(subset=COLUMNS)
    X, y = penguins[COLUMNS].to_numpy(), penguins["species"].to_numpy()
    gate = RejectClassifier(SVC(gamma=0.03), threshold=0.9, novelty=0.01).fit(X, y)
    svc = gate.estimator_

    extent = (26, 66, 10, 25)
    length, depth = np.meshgrid(np.linspace(*extent[:2], STEPS), np.linspace(*extent[2:], STEPS))
    grid = np.column_stack([length.ravel(), depth.ravel()])
    proba = svc.predict_proba(grid)
    decided = _pale(COLOURS[proba.argmax(axis=1)])
    decided[~gate.accept(grid)] = REJECTED

    figure = Figure(figsize=(10.5, 3.7), layout="constrained")
    pairs, chances, decisions = axes = figure.subplots(1, 3, sharex=True, sharey=True)
    styles = ["solid", "dashed", "dotted"]
    for margins, sides, style in zip(svc.margins(grid).T, svc.code_.T, styles, strict=True):
        pairs.contour(length, depth, margins.reshape(STEPS, -1), [0], colors="k", linestyles=style)
        pairs.plot([], [], "k", linestyle=style, label=" | ".join(svc.classes_[sides != 0]))
    pairs.legend(fontsize=8, loc="upper left")
    for ax, colours in ((chances, _pale(proba @ COLOURS)), (decisions, decided)):
        ax.imshow(colours.reshape(STEPS, STEPS, 3), extent=extent, origin="lower", aspect="auto")

    titles = [
        "1. One SVM for each pair",
        "2. Margins become probabilities",
        "3. Grey is rejected",
    ]
    for ax, title in zip(axes, titles, strict=True):
        for species, colour, marker in zip(svc.classes_, COLOURS, MARKERS, strict=True):
            ax.scatter(*X[y == species].T, s=7, color=colour, marker=marker, label=species)
        ax.set(title=title, xlabel="bill length, mm")
    pairs.set_ylabel("bill depth, mm")
    chances.legend(fontsize=8, loc="upper left")
    return figure


def _pale(colours: np.ndarray) -> np.ndarray:
    return 0.6 + 0.4 * colours


if __name__ == "__main__":
    draw().savefig(HERE.parent / "docs" / "images" / "concepts.png", dpi=100)
