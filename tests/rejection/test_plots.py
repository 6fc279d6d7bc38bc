import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from reference import blobs

from suresvm import SVC, RejectClassifier, metrics, plot

matplotlib.use("agg")
NAMES = np.array([r"$\nonsense$", "_hidden", "<b>"])


@pytest.fixture
def gate():
    X, y = blobs(300, spread=2)
    yield RejectClassifier(SVC(), threshold=0.7).fit(X, NAMES[y]), X, NAMES[y]
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO())  # text is parsed only when it is drawn
    pyplot.close("all")


def test_curves_of_several_models_share_axes(gate):
    model, X, y = gate
    first = plot.ErrorRejectDisplay.from_estimator(model, X, y, name=NAMES[0])
    plot.ErrorRejectDisplay.from_estimator(model, X[:99], y[:99], name=NAMES[1], ax=first.ax_)
    curve = metrics.error_reject_curve(y, model.predict_proba(X))
    np.testing.assert_allclose(first.line_.get_data(), [curve.reject_rate, curve.error_rate])
    assert len(first.ax_.get_legend().get_texts()) == 2


def test_reliability(gate):
    model, X, y = gate
    bins = metrics.reliability_bins(y, model.predict_proba(X))
    drawn = plot.ReliabilityDisplay.from_estimator(model, X, y).line_.get_data()
    np.testing.assert_allclose(drawn, [bins.confidence, bins.accuracy])


def test_confusion_counts_rejections_apart(gate):
    model, X, y = gate
    counts = plot.ConfusionDisplay.from_estimator(model, X, y).counts
    assert counts[:, -1].sum() == np.sum(~model.accept(X)) > 0
    assert counts.trace() == np.sum(model.accept(X) & (model.predict(X) == y))
    assert counts.sum() == 300


def test_margins_show_only_the_machines_classes(gate):
    model, _, y = gate
    display = plot.MarginDisplay.from_estimator(model.estimator_, None, y, machine=1)
    assert len(display.margins) == 200
    assert display.margins[display.positive].mean() > 0 > display.margins[~display.positive].mean()
    assert display.sigmoid == (model.estimator_.probA_[1], model.estimator_.probB_[1])
