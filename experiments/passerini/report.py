"""The paper's four figures and the tests of its claims, from a frame of test errors."""

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.markdown import header, row
from experiments.passerini.trials import DECODERS
from experiments.run import Run, panels
from suresvm.model_selection import LearningCurves
from suresvm.plot import LearningCurveDisplay

CODES = ("ova", "ovo", "dense")


def print_tables(errors: pd.DataFrame) -> None:
    """`errors` has a row a (data, code, fraction, repeat) and a column a (rule, decoder, scope)."""
    validation = errors["validation"]
    by_scope = validation.drop(columns="hamming").T.groupby("scope").mean().T
    linear = errors.xs("linear", axis=1, level="decoder")
    of_global = validation.xs("global", axis=1, level="scope")
    differences = {
        "validation: global - local": by_scope["global"] - by_scope["local"],
        "validation: oracle - global": by_scope["oracle"] - by_scope["global"],
        "validation: mixture - global": linear["validation", "mixture"]
        - linear["validation", "global"],
        **{
            f"{name} - linear": of_global[name] - of_global["linear"]
            for name in DECODERS
            if name != "linear"
        },
        "likelihood - hinge": of_global["likelihood"] - of_global["hinge"],
        "bound: global - local": linear["bound", "global"] - linear["bound", "local"],
        "bound: oracle - local": linear["bound", "oracle"] - linear["bound", "local"],
        "global: bound - validation": linear["bound", "global"] - linear["validation", "global"],
        "global: span - validation": linear["span", "global"] - linear["validation", "global"],
    }
    header("Differences in test error, in points, with 95% intervals over the repeats", "", *CODES)
    for name, difference in differences.items():
        means = 100 * difference.groupby(["code", "repeat"]).mean()
        row(name, *(_with_interval(means[code]) for code in CODES))

    largest = errors.index.get_level_values("fraction").max()
    table = 100 * linear.xs(largest, level="fraction").groupby(["data", "code"]).mean()
    columns = [
        (rule, scope) for rule in ("validation", "bound", "span") for scope in ("global", "local")
    ]
    header(
        f"Test error in per cent, linear decoding, {largest:.0%} of the rows",
        "",
        *map(", ".join, columns),
    )
    for names, values in table[columns].iterrows():
        row(", ".join(names), *(f"{value:.2f}" for value in values))


def _with_interval(values: pd.Series) -> str:
    return f"{values.mean():+.2f} ± {stats.t.ppf(0.975, len(values) - 1) * values.sem():.2f}"


def draw(errors: pd.DataFrame, run: Run) -> None:
    names = list(errors.index.unique("data"))
    figures = {
        "1": [("ova", "validation", decoder) for decoder in DECODERS[1:]],  # Hamming ties too often
        "2": [(code, "bound", "linear") for code in CODES],
        "3": [("ovo", "validation", decoder) for decoder in DECODERS],
        "4": [("dense", "validation", decoder) for decoder in DECODERS],
    }
    for number, columns in figures.items():
        figure, axes = panels(len(names), len(columns), 3.1, 2.5, sharey="row")
        for (r, c), ax in np.ndenumerate(axes):
            code, rule, decoder = columns[c]
            own = errors.xs((names[r], code), level=("data", "code"))
            lines = {scope: own[rule, decoder, scope] for scope in ("global", "local", "oracle")}
            if decoder == "linear":
                lines["mixture"] = own[rule, decoder, "mixture"]
            if rule == "bound":
                lines["span, global"] = own["span", decoder, "global"]
            curves = {name: line.unstack("repeat").to_numpy() for name, line in lines.items()}
            LearningCurveDisplay(LearningCurves(own.index.unique("fraction"), curves)).plot(ax)
            ax.set_title(f"{names[r]}, {code}, {decoder}", size=10)
            ax.get_legend().set_visible(r == 0)
            ax.label_outer()
        figure.suptitle(f"Fig. {number}: tuning by {rule}")
        run.save(figure, f"passerini-{number}")


def show_tightness(errors: dict[str, dict], costs: np.ndarray, run: Run) -> None:
    figure, [axes] = panels(1, len(errors), 3.4, 3, sharey=True)
    header("Leave-one-out error / its bound / its span estimate, in per cent", "C", *errors)
    for k, cost in enumerate(costs):
        row(
            cost,
            *(" / ".join(f"{100 * v[k]:.1f}" for v in own.values()) for own in errors.values()),
        )
    for ax, (name, own) in zip(axes, errors.items(), strict=True):
        for (method, values), style in zip(own.items(), ("k.-", ".-", ".--"), strict=True):
            ax.semilogx(costs, 100 * np.array(values), style, label=method)
        ax.axvline(0.5, color="grey", lw=0.8, ls=":", label="C max K = 1")
        ax.set(title=name, xlabel="C", ylabel="Leave-one-out error, %")
        ax.label_outer()
    axes[0].set_ylim(0)
    axes[0].legend(frameon=False)
    run.save(figure, "passerini-bound")
