"""A rule around `ConcavityContour` turns away blank and crowded boxes, by every route."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.pipeline import make_pipeline

from benchmarks.data import mnist
from benchmarks.paper import noise, scans, side_by_side
from suresvm import SVC, RejectClassifier, load, save
from suresvm.features import ConcavityContour

REASONS = ["", "blank image", "more than one character"]
TRAIN = "-o model.svm --features concavity-contour --C 10 --gamma 0.2"


@pytest.fixture(scope="module")
def written(real_data):
    images, digits = mnist(real_data, "t10k")
    return images[:400], digits[:400]


@pytest.fixture(scope="module")
def boxes(written):
    """One for each of the `REASONS`."""
    first, second = written[0][:2]
    return [*scans([first, 0 * first], [noise]), *scans([side_by_side(first, second, 3)])]


def test_in_python_in_a_file_and_from_the_shell(written, boxes, cli):
    gate = RejectClassifier(make_pipeline(ConcavityContour(), SVC(C=10)), 0).fit(*written)
    save(gate, "model.svm")
    Path("new").mkdir()
    for k, box in enumerate(boxes):
        Image.fromarray(box).save(f"new/{k}.png")
    assert gate.decide(boxes).reason.tolist() == REASONS
    assert load("model.svm").decide(boxes).reason.tolist() == REASONS
    assert cli("predict model.svm new").frame().reason.tolist() == REASONS


def test_pixels_in_a_table_and_a_rule_that_comes_later(written, cli):
    pixels = pd.DataFrame(written[0].reshape(400, -1)).add_prefix("p")
    pixels.assign(digit=written[1])[:250].to_csv("train.csv", index=False)
    pixels.assign(digit=written[1])[250:].to_csv("more.csv", index=False)
    (pixels[:2] * np.array([[1], [0]])).to_csv("new.csv", index=False)
    cli(f"train train.csv {TRAIN} --no-clean")
    assert load("model.svm").estimator_[0][1].clean is False
    cli("threshold model.svm more.csv -o gate.svm --threshold 0")
    assert cli("predict gate.svm new.csv").frame().reason.tolist() == REASONS[:2]
