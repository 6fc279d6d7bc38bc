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

from suresvm.evaluation.curves import interval
from suresvm.evaluation.results import Results, confusion
from suresvm.plot import ConfusionDisplay, ErrorRejectDisplay, ReliabilityDisplay, SearchDisplay
from suresvm.runtime.arrays import Array
from suresvm.runtime.files import replacing

_SLIDER_STOPS = 1000
_MISTAKES = 20
_CURVES = 5


@dataclass(frozen=True)
class Comparison:
    note: str
    columns: Sequence[str]
    table: Sequence[Sequence[str]]
    results: dict[str, Results]

    @property
    def rows(self) -> list[tuple[str, Sequence[str]]]:
        return list(zip(self.results, self.table, strict=True))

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


def write_report(path: Path, report: Report) -> None:
    results = report.results
    counts = confusion(results.truth, results.prediction, results.accepted, len(results.classes))
    matrix = ConfusionDisplay(counts, results.classes)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("suresvm.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(percent=_percent, count="{:,}".format)
    page = templates.get_template("page.html").render(
        report=report,
        results=results,
        overall=_errors(results.wrong),
        accepted=_errors(results.wrong[results.accepted]),
        reasons=Counter(filter(None, () if results.reason is None else results.reason)),
        unknown=int((results.truth < 0).sum()),
        calibration_error=results.reliability().calibration_error,
        slider=_slider(results),
        classes=_by_class(results),
        mistakes=_mistakes(results, report.row_names),
        curve=_picture(lambda ax: _draw_curves(report, ax)),
        reliability=_picture(ReliabilityDisplay(results.reliability()).plot),
        matrix=_picture(matrix.plot, matrix.size),
        search=report.search and _picture(report.search.plot),
        matrix_inches=matrix.size[0],
    )
    with replacing(path, text=True) as file:
        file.write(page)


def _percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.1 or 0.999 < share < 1 else f"{share:.1%}"


def _errors(wrong: Array) -> dict[str, Any]:
    errors, rows = int(wrong.sum()), len(wrong)
    return {"errors": errors, "rows": rows, "interval": interval(errors, rows)}


def _slider(results: Results) -> dict[str, Any]:
    """Stops from accepting everything to accepting the surest row alone."""
    curve = results.curve
    points = curve.thinned(_SLIDER_STOPS)[::-1]
    accepted, errors = curve.accepted[points], curve.errors[points]
    stops = np.column_stack(
        [curve.thresholds[points], accepted, errors, *interval(errors, accepted)]
    )
    wanted = 0.95 * curve.total if results.reason is None else results.accepted.sum()
    start = int(np.abs(accepted - wanted).argmin())
    return {"stops": stops.round(12).tolist(), "total": curve.total, "start": start}


def _by_class(results: Results) -> list[dict[str, Any]]:
    def tally(positions: Array, where: Any) -> list[int]:
        return np.bincount(
            positions[where & (positions >= 0)], minlength=len(results.classes)
        ).tolist()

    columns = {
        "label": list(map(str, results.classes)),
        "rows": tally(results.truth, True),
        "right": tally(results.truth, ~results.wrong),
        "predicted": tally(results.prediction, True),
        "rejected": tally(results.truth, ~results.accepted),
        "through": tally(results.truth, results.wrong & results.accepted),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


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
