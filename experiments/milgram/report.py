"""The paper's table and figures, from our systems' answers."""

import numpy as np
from scipy.special import expit

from benchmarks.markdown import header, row
from experiments.milgram.data import Digits
from experiments.milgram.systems import PAIR, Answers
from experiments.run import Run, panels
from suresvm.metrics import ErrorRejectCurve
from suresvm.plot import ErrorRejectDisplay, MarginDisplay

TARGET = 0.001
PAPER = {  # error on hsf_7 and hsf_4, then the reject rate at 0.1% error on each
    "MLP": (0.80, 2.30, 4.83, 20.48),
    "resemblance": (0.70, 2.09, 4.16, 17.29),
    "corrected": (0.63, 1.89, 2.37, 12.51),
    "sigmoid": (0.63, 1.88, 3.79, 16.01),
    "softmax": (0.63, 1.89, 2.36, 11.92),
}
ON_GRADIENTS = [f"{name}, gradients" for name in PAPER if name != "MLP"]
DIFFERENCES = [
    *[("softmax, gradients", other) for other in ("softmax", "resemblance, gradients")],
    *[("softmax", other) for other in ("MLP", "modern MLP", "sigmoid", "resemblance", "corrected")],
    ("corrected", "resemblance"),
    *[(name, f"{name}, 4 folds") for name in ("sigmoid", "softmax", "resemblance")],
    *[
        (f"{name}, {fit}", f"{name}, 4 folds")
        for name in ("sigmoid", "resemblance")
        for fit in ("Platt", "Platt, stale target")
    ],
    *[(name, "softmax") for name in ("coupling", "blend")],
]


def _figures(answers: Answers, weights: np.ndarray | None = None) -> np.ndarray:
    curve = ErrorRejectCurve.of(answers.score, answers.wrong, weights)
    return 100 * np.array([curve.error_rate[-1], curve.reject_rate_at(TARGET)])


def print_tables(results: dict, tests: dict[str, Digits], run: Run) -> None:
    columns = [f"{figure}, {test}" for figure in ("error", "reject at 0.1%") for test in tests]
    header("Table 1, in per cent (the paper's in brackets)", "", *columns)
    for name in (*PAPER, "modern MLP", "coupling", "blend", *ON_GRADIENTS):
        ours = np.transpose([_figures(results[name][test]) for test in tests]).ravel()
        theirs = [f" ({value:.2f})" for value in PAPER[name]] if name in PAPER else [""] * 4
        row(name, *(f"{value:.2f}{paper}" for value, paper in zip(ours, theirs, strict=True)))

    # A writer's digits are alike, so it is writers that are resampled. Row 0 is the real sample.
    random, samples = np.random.default_rng(run.seed), {}
    for test, digits in tests.items():
        names, writer = np.unique(digits.writers, return_inverse=True)
        counts = random.multinomial(
            len(names), np.ones(len(names)) / len(names), 10 if run.quick else 300
        )
        for name in {name for pair in DIFFERENCES for name in pair}:
            weights = [None, *(1.0 * count[writer] for count in counts)]
            samples[name, test] = np.array([_figures(results[name][test], w) for w in weights])
    header("Differences in points, with 95% intervals over the test writers", "", *columns)
    for first, second in DIFFERENCES:
        gaps = [
            (samples[first, test] - samples[second, test])[:, k] for k in (0, 1) for test in tests
        ]
        spans = [(gap[0], *np.quantile(gap[1:], [0.025, 0.975])) for gap in gaps]
        row(
            f"{first} - {second}", *("{:+.2f} ({:+.2f} to {:+.2f})".format(*span) for span in spans)
        )


def draw(results: dict, machine: dict, tests: list[str], run: Run) -> None:
    figure, [[left, right]] = panels(1, 2)
    margins, positive = machine["margins"], machine["positive"]
    edges = 0.5 * np.arange(margins.min() // 0.5, margins.max() // 0.5 + 2)
    for digit, side in zip(PAIR, (positive, ~positive), strict=True):
        left.hist(margins[side], edges, density=True, alpha=0.5, label=f"digit {digit}")
    left.set(title="Fig. 1: margins from four folds", xlabel="Margin", ylabel="Density")
    left.legend(frameon=False)
    fits = dict(machine["fits"])
    MarginDisplay(margins, positive, fits.pop("4 folds"), tuple(map(str, PAIR))).plot(right)
    f = np.linspace(margins.min(), margins.max(), 200)
    for (name, (a, b)), style in zip(fits.items(), ("g--", "r:"), strict=True):
        right.plot(f, expit(-(a * f + b)), style, label=name)
    right.set(title="Fig. 2: the sigmoid's fits")
    right.legend(frameon=False, fontsize=8)
    run.save(figure, "milgram-1-2")

    fitted = ("4 folds", "Platt", "Platt, stale target")
    families = {
        "3-4": [
            ([f"{name}, {fit}" for fit in fitted], tests[0]) for name in ("sigmoid", "resemblance")
        ],
        "5-6": [(["MLP", "sigmoid", "softmax", "modern MLP"], test) for test in tests],
        "7-8": [
            (["resemblance", "corrected", "softmax", "coupling", "blend"], test) for test in tests
        ],
    }
    for numbers, family in families.items():
        figure, [axes] = panels(1, 2)
        for ax, number, (names, test) in zip(axes, numbers.split("-"), family, strict=True):
            for name in names:
                curve = ErrorRejectCurve.of(results[name][test].score, results[name][test].wrong)
                ErrorRejectDisplay(curve, name).plot(ax, ls="--" if name.endswith("Platt") else "-")
            ax.axhline(TARGET, color="grey", lw=0.8, ls=":")
            ax.set(title=f"Fig. {number}: {test}")
        run.save(figure, f"milgram-{numbers}")
