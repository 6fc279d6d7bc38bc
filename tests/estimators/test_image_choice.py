"""`AutoClassifier` on images: its choice of features, and its jittered copies."""

from pathlib import Path

import numpy as np
import pytest
from exporting.running import Exported
from PIL import Image
from scipy import ndimage

from benchmarks.data import mnist
from benchmarks.paper import DIRT, noise, ruled_line, scans, side_by_side, specks
from benchmarks.scans import dida
from suresvm import AutoClassifier, load, review, save
from suresvm.features import GradientDirections, TablePreparer


@pytest.fixture(scope="module")
def written(real_data):
    return mnist(real_data, "t10k")


@pytest.fixture(scope="module")
def on_paper(written):
    images, digits = scans(written[0][:1000]), written[1][:1000]
    return images, digits, AutoClassifier().fit(images, digits)


def shaded(n_images, sizes):
    """Noise whose class is its brightness, which no gradient shows."""
    random, y = np.random.default_rng(0), np.arange(n_images) % 2
    shapes = [sizes[k // 2 % len(sizes)] for k in range(n_images)]
    return [random.normal(100 + 30 * own, 20, shapes[k]) for k, own in enumerate(y)], y


def test_a_folder_of_real_scans_needs_no_option(real_data, cli):
    for part, step in (("train", 10), ("test", 5)):
        for k, (image, digit) in enumerate(zip(*dida(real_data, part), strict=True)):
            if k % step == 0:
                Path(part, str(digit)).mkdir(parents=True, exist_ok=True)
                Image.fromarray(image.astype(np.uint8)).save(f"{part}/{digit}/{k}.png")
    assert "jittered copies" in cli("train train -o model.svm").err
    answers = cli("predict model.svm test").frame()
    error = np.mean(answers.prediction != answers.file.str[0].astype(int))
    assert error < 0.1
    assert load("model.svm").metrics_["error_rate"] > 0.6 * error
    shown = cli("explain model.svm test --row 0/0.png --training train").out
    assert ".png" in shown.split("\n", 3)[-1]


def test_copies_are_held_out_with_their_original_and_stand_for_it(written):
    images, labels = written[0][:150], np.random.default_rng(0).integers(2, size=150)
    with pytest.warns(UserWarning, match="no better"):
        model = AutoClassifier(features="gradient-directions").fit(images, labels)
    machines = model.estimator_[-1].kernel_model_.machines
    assert len(machines.samples) > 2 * len(images)
    assert model.held_out_proba_.shape == (150, 2)
    assert model.metrics_["error_rate"] > 0.35
    explanation = review.explain(model, images[:1], images, labels)
    rows = [row for own in (*explanation.supporting, *explanation.opposing) for row in own.rows]
    assert len(set(rows)) == len(rows) == 10
    assert max(rows) < 150


@pytest.mark.parametrize("sizes", [[(12, 12)], [(12, 12), (20, 15)], [(300, 300)]])
def test_pictures_that_are_no_characters_keep_their_pixels(sizes):
    images, y = shaded(80, sizes)
    model = AutoClassifier().fit(images[:60], y[:60])
    save(model, "model.svm")
    assert load("model.svm").predict(images[60:]).tolist() == y[60:].tolist()
    assert isinstance(model.estimator_[0], TablePreparer) == (sizes == [(12, 12)])


def test_tight_crops_keep_the_strokes_that_run_from_edge_to_edge(written):
    images, digits = written[0][:500], written[1][:500]
    crops = [255 - own[ndimage.find_objects(own // 128)[0]] for own in images]
    model = AutoClassifier(features="gradient-directions").fit(crops[:300], digits[:300])
    assert (model.estimator_[0].clean, model.estimator_[0].ink) == (False, "dark")
    assert model.score(crops[300:], digits[300:]) > 0.93


def test_the_settings_of_one_svm_are_for_the_pixels_where_they_can_be(written):
    images, digits = written[0][:200], written[1][:200]
    one_svm = AutoClassifier(C=10, gamma="scale")
    assert isinstance(one_svm.fit(images, digits).estimator_[0], TablePreparer)
    assert isinstance(one_svm.fit(scans(images), digits).estimator_[0], GradientDirections)


@pytest.mark.parametrize("dirt", ["soft shadow", "specks", "ruled line", "frame", "noise"])
def test_dirt_costs_at_most_two_points(on_paper, written, dirt):
    images, digits = written[0][1000:1600], written[1][1000:1600]
    clean, dirty = (on_paper[2].score(scans(images, own, 1), digits) for own in ((), DIRT[dirt]))
    assert dirty >= clean - 0.02 > 0.94


def test_blank_and_crowded_boxes_are_rejected(on_paper, written):
    model, others = on_paper[2], written[0][1000:1200]
    save(model, "model.svm")
    reasons = load("model.svm").input_check_.reasons
    for dirt in ((), (noise,), (specks,), (ruled_line,)):
        assert np.mean(reasons(scans(0 * others[:60], dirt)) == "blank image") > 0.9
    pairs = scans([side_by_side(*pair, 2) for pair in others.reshape(100, 2, 28, 28)])
    assert np.mean(reasons(pairs) == "more than one character") > 0.7
    assert model.accept(scans(others)).mean() > 0.97


def test_images_of_one_size_can_come_flat_and_be_exported(written, tmp_path):
    images, digits = written[0][:330, :, 2:], written[1][:330]
    model = AutoClassifier(test=0.1).fit(images[:300], digits[:300])
    assert isinstance(model.estimator_[0], GradientDirections)
    flat = images[300:].reshape(30, -1)
    found = Exported.of(model, tmp_path).answers(flat)
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(flat), atol=1e-5)


def test_one_image_is_not_taken_for_many(on_paper):
    for one in (Image.new("L", (30, 30)), np.zeros((30, 30, 3))):
        with pytest.raises(ValueError, match="one image"):
            on_paper[2].predict(one)


def test_few_images_do_not_make_others_blank(written):
    model = AutoClassifier(features="gradient-directions").fit(written[0][:12], written[1][:12])
    assert np.mean(model.input_check_.reasons(written[0][100:400]) == "blank image") < 0.01


@pytest.mark.parametrize("n_images", [2, 5])
def test_next_to_no_images_give_a_model(on_paper, n_images):
    images, digits, _ = on_paper
    model = AutoClassifier().fit(images[:n_images], digits[:n_images])
    assert model.predict_proba(images[:3]).sum() == pytest.approx(3)
