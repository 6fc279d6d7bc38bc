"""Fill the page's template from a model's results."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from suresvm.evaluation.curves import interval, rarer_of_two
from suresvm.evaluation.figures import NO_COSTS, Costs, Figures, amount
from suresvm.evaluation.history import History
from suresvm.evaluation.results import Results, confusion
from suresvm.plot import (
    ConfusionDisplay,
    ErrorRejectDisplay,
    HistoryDisplay,
    ReliabilityDisplay,
    SearchDisplay,
)
from suresvm.plot.curves import draw_precision_recall
from suresvm.runtime.access import Access
from suresvm.runtime.arrays import Array, Floats, Integers
from suresvm.runtime.files import replacing
from suresvm.tables.times import Times

_SLIDER_STOPS = 1000
_MISTAKES = 20
_CURVES = 5
_REASONS = 5
_PERIODS, _ROWS_A_PERIOD = 12, 30
# The slider follows the rarest class too, if the commonest is so many times its size.
_IMBALANCE = 1.5


@dataclass(frozen=True)
class Comparison:
    note: str
    columns: Sequence[str]
    table: Sequence[Sequence[str]]
    results: dict[str, Results]
    terms: Sequence[tuple[str, str]] = ()
    """The table's terms, with their meanings."""

    @property
    def ranking(self) -> list[str]:
        return sorted(self.results, key=lambda name: self.results[name].log_loss or 0.0)


@dataclass(frozen=True, eq=False)
class Report:
    title: str
    results: Results
    row_names: Array
    facts: Sequence[tuple[str, str]] = ()
    search: SearchDisplay | None = None
    comparison: Comparison | None = None
    costs: Costs = NO_COSTS
    terms: Sequence[tuple[str, str]] = ()
    """The terms in `facts`, with their meanings."""
    name_heading: str = "row"
    warnings: Sequence[str] | None = None
    """None takes those of the figures."""
    times: Times | None = None
    time_validation: dict[str, Any] | None = None
    target: str | None = None
    """The model's, and whether it holds on these rows."""
    history: History | None = None


def write_report(path: Path, report: Report, access: Access) -> None:
    results = report.results
    counts = confusion(results.truth, results.prediction, results.accepted, len(results.classes))
    matrix = ConfusionDisplay(counts, results.classes)
    sizes = counts.sum(axis=1)
    answers = results.prediction, results.proba, results.reason
    figures = Figures.of(results.classes, results.truth, *answers, report.costs).values
    rarest, present = _rarest(sizes), [one for one in figures["by_class"] if one["n_samples"]]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("suresvm.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(percent=_percent, count="{:,}".format, amount=amount)
    checked = report.history if report.history and report.history.checks else None
    page = templates.get_template("page.html").render(
        report=report,
        results=results,
        meanings=dict(report.terms),
        overall=_errors(results.wrong),
        accepted=_errors(results.wrong[results.accepted]),
        reasons=_reasons(results),
        slider=_slider(results, rarest),
        rarest=None if rarest is None else figures["by_class"][rarest],
        weakest=min(present, key=lambda one: one["recall"], default=None),
        figures=figures,
        periods=_periods(results, report.times),
        mistakes=_mistakes(results, report.row_names),
        curve=_picture(lambda ax: _draw_curves(report, ax)),
        reliability=_picture(ReliabilityDisplay(results.reliability()).plot),
        matrix=_picture(matrix.plot, matrix.size),
        ranking=_ranking(results, sizes),
        search=report.search and _picture(report.search.plot),
        history=checked and _picture(HistoryDisplay(checked).plot, (8, 4.8)),
        matrix_inches=matrix.size[0],
        **_marks(report.search),
    )
    with replacing(path, text=True, access=access) as file:
        file.write(page)


def _percent(share: float | None) -> str:
    if share is None:
        return "\N{EN DASH}"
    return f"{share:.2%}" if 0 < share < 0.1 or 0.999 < share < 1 else f"{share:.1%}"


def _errors(wrong: Array) -> dict[str, Any]:
    errors, rows = int(wrong.sum()), len(wrong)
    return {"errors": errors, "rows": rows, "interval": interval(errors, rows)}


def _reasons(results: Results) -> list[str]:
    """The commonest. A reason may name a column, so there may be many."""
    counts = Counter(filter(None, () if results.reason is None else results.reason))
    shown = counts.most_common(_REASONS)
    texts = [f"{n:,} marked “{reason}”" for reason, n in shown]
    if n_others := counts.total() - sum(n for _, n in shown):
        texts.append(f"and {n_others:,} for other reasons")
    return texts


def _periods(results: Results, times: Times | None) -> list[dict[str, Any]]:
    if times is None:
        return []
    periods = times.periods(min(max(len(times.values) // _ROWS_A_PERIOD, 1), _PERIODS))

    def of(rows: Integers) -> dict[str, Any]:
        wrong = results.wrong[rows]
        accepted = _errors(wrong[results.accepted[rows]])
        return times.take(rows).span() | {"overall": _errors(wrong), "accepted": accepted}

    return [of(np.flatnonzero(periods == period)) for period in range(periods.max() + 1)]


def _rarest(sizes: Integers) -> int | None:
    present = np.flatnonzero(sizes)
    if len(present) == 0 or sizes.max() < _IMBALANCE * sizes[present].min():
        return None
    return int(present[sizes[present].argmin()])


def _ranking(results: Results, sizes: Integers) -> dict[str, Any] | None:
    position = rarer_of_two(sizes)
    ranking = results.ranking(position) if len(results.classes) == 2 else None
    if ranking is None:
        return None
    picture = _picture(lambda ax: draw_precision_recall(ranking, results.classes[position], ax))
    return {"picture": picture, "chance": ranking.precision[-1]}


def _slider(results: Results, rarest: int | None) -> dict[str, Any]:
    """Stops from accepting everything to accepting the surest row alone."""
    curve = results.curve
    points = curve.thinned(_SLIDER_STOPS)[::-1]
    accepted, errors = curve.accepted[points], curve.errors[points]
    stops = np.column_stack(
        [curve.thresholds[points], accepted, errors, *interval(errors, accepted)]
    )
    wanted = 0.95 * curve.total if results.reason is None else results.accepted.sum()
    start = int(np.abs(accepted - wanted).argmin())
    slider = {"stops": stops.round(12).tolist(), "total": curve.total, "start": start}
    if rarest is not None:
        slider["rarest"] = _fates(results, rarest, curve.scores[points]).tolist()
    return slider


def _fates(results: Results, position: int, thresholds: Floats) -> Integers:
    """At each threshold, how many of a class's rows are right, wrong and rejected."""
    own = results.truth == position

    def accepted(rows: Array) -> Integers:
        return np.searchsorted(np.sort(-results.scores[rows]), -thresholds, side="right")

    right, wrong = accepted(own & ~results.wrong), accepted(own & results.wrong)
    return np.column_stack([right, wrong, own.sum() - right - wrong])


def _mistakes(results: Results, row_names: Array) -> list[dict[str, Any]]:
    wrong = np.flatnonzero(results.wrong)
    labels, accepted = [*map(str, results.classes), "(a new label)"], results.accepted
    return [
        {
            "row": str(row_names[row]),
            "truth": labels[results.truth[row]],
            "prediction": labels[results.prediction[row]],
            "confidence": results.confidence[row],
            "accepted": accepted[row],
        }
        for row in wrong[np.argsort(-results.scores[wrong])[:_MISTAKES]]
    ]


def _marks(search: SearchDisplay | None) -> dict[str, bool]:
    """So that the caption explains no mark that the picture lacks."""
    if search is None:
        return {}
    sizes, scores = search.cv_results["n_samples"], search.cv_results["mean_test_score"]
    return {"has_discs": sizes.min() < sizes.max(), "has_crosses": not np.isfinite(scores).all()}


def _draw_curves(report: Report, ax: Any) -> None:
    if report.comparison is not None:
        for name in report.comparison.ranking[:_CURVES]:
            ErrorRejectDisplay(report.comparison.results[name].curve, name).plot(ax)
        return
    results = report.results
    ErrorRejectDisplay(results.curve).plot(ax)
    if results.reason is not None and results.accepted.any():
        point = (1 - results.accepted.mean(), results.wrong[results.accepted].mean())
        ax.plot(*point, "ko", label="the model's rule", clip_on=False)
        ax.set_xlim(0, min(1, max(ax.get_xlim()[1], 1.2 * point[0])))
        ax.legend(frameon=False)


def _picture(draw: Callable[[Any], object], size: tuple[float, float] = (4.8, 3.7)) -> str:
    """An image's URL. As an image, an SVG can run nothing. The browser's fonts draw its text."""
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size, layout="constrained")
        draw(figure.subplots())
        figure.savefig(content, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
