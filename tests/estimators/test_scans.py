"""Cleaning and the check for one character, on printed digits that are bent as if by hand."""

import pickle
import zipfile
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline

from benchmarks import paper
from suresvm import SVC, load, save
from suresvm.features import ConcavityContour
from suresvm.images.encoding import ConcavityEncoding
from suresvm.input_checks.characters import CharacterProfile

MODELS = Path(__file__).parents[1] / "release/models"
CLEANING, PLAIN = ConcavityContour(), ConcavityContour(clean=False)
STEPS = [ConcavityEncoding(clean=True)]
BLANK, CROWDED = "blank image", "more than one character"
SINGLE_KINDS = ["soft shadow", "hard shadow", "one pixel", "specks", "ruled line", "frame", "noise"]


def written(text, random):
    """Light on dark, 28 pixels high."""
    picture = Image.new("L", (112 + 56 * (len(text) - 1), 112))
    font = ImageFont.load_default(random.integers(80, 92))
    centre = picture.width / 2, 56
    ImageDraw.Draw(picture).text(centre, text, 255, font, "mm", stroke_width=random.integers(1, 3))
    return np.asarray(picture.rotate(random.uniform(-15, 15), Image.Resampling.BILINEAR).reduce(4))


@cache
def digits(n, seed):
    random, labels = np.random.default_rng(seed), np.arange(n) % 10
    return np.array([written(str(label), random) for label in labels]), labels


@cache
def reader():
    images, labels = digits(300, 0)
    return SVC(C=10).fit(PLAIN.transform(paper.scans(images)), labels)


@cache
def usual():
    return CharacterProfile.fit(STEPS, digits(300, 0)[0])


def specked():
    image = paper.scans(digits(300, 0)[0][4:5])[0]
    dirty = image.copy()
    dirty[3, 3] = image.flat[np.abs(image - float(image[0, 0])).argmax()]
    return image, dirty


@pytest.mark.parametrize("kind", [*SINGLE_KINDS, "line, specks, JPEG", "all at once"])
def test_dirt_is_read_through(kind):
    images, labels = digits(60, 1)
    dirty = paper.scans(images, paper.DIRT[kind], seed=1)
    features, plain = CLEANING.transform(dirty), PLAIN.transform(dirty)
    assert np.sum(reader().predict(features) != labels) <= 1
    clean = PLAIN.transform(paper.scans(images, seed=1))
    assert np.abs(features - clean).mean() < np.abs(plain - clean).mean() / 2


def error_left_by(*dirt):
    """The mean difference of the cleaned features from those on clean paper."""
    images = digits(60, 1)[0][:30]
    clean = PLAIN.transform(paper.scans(images, seed=1))
    return np.abs(CLEANING.transform(paper.scans(images, dirt, seed=1)) - clean).mean()


def test_dust_under_a_shadow_leaves_little_trace():
    def dust(sheet):
        draws = sheet.random.random(sheet.pixels.shape)
        sheet.pixels[draws < 0.05], sheet.pixels[draws > 0.95] = sheet.ink, sheet.paper

    assert error_left_by(dust, paper.soft_shadow) < 0.012


def test_the_rim_of_a_curved_shadow_is_not_taken_for_ink():
    def curved_shadow(sheet):
        y, x = np.indices(sheet.pixels.shape) / len(sheet.pixels)
        sheet.pixels[x < 0.45 + 0.1 * np.sin(6 * y)] *= 0.4

    assert error_left_by(curved_shadow) < 0.033


def test_a_speck_goes_and_nothing_else_changes():
    image, dirty = specked()
    clean = PLAIN.transform([image])
    assert np.abs(PLAIN.transform([dirty]) - clean).max() > 0.2
    np.testing.assert_allclose(CLEANING.transform([dirty]), clean, atol=0.05)


def test_a_named_ink_and_any_scale_of_grey_give_the_same():
    image = 200 - 0.7 * ndimage.zoom(digits(300, 0)[0][5], 3, order=1)
    image[50:52] = 60
    image *= np.linspace(0.4, 1, 84)
    expected = CLEANING.transform([image])
    for found in (
        ConcavityContour(ink="dark").transform([image]),
        CLEANING.transform([image / 256]),
    ):
        np.testing.assert_array_equal(found, expected)
    assert reader().predict(expected).tolist() == [5]


def test_clean_images_keep_their_features():
    images, random = digits(300, 0)[0], np.random.default_rng(0)
    enlarged = [np.kron(image, np.ones((3, 3))) for image in images[:20]]
    crops = [image[ndimage.find_objects(np.uint8(image > 127))[0]] for image in enlarged]
    in_parts = paper.scans(written(text, random) for text in ["i", "j", "!", "?", "%", "=", "17"])
    for own in (images, images > 127, load_digits().images, paper.scans(images), crops, in_parts):
        np.testing.assert_array_equal(CLEANING.transform(own), PLAIN.transform(own))


def test_the_dot_of_an_i_survives_cleaning():
    image = 200 - 0.7 * ndimage.zoom(written("i", np.random.default_rng(0)), 3, order=1)
    shadowed = image * np.linspace(0.4, 1, 84)
    np.testing.assert_allclose(CLEANING.transform([shadowed]), PLAIN.transform([image]), atol=0.15)


def test_odd_images_give_features():
    random = np.random.default_rng(0)
    for shape in [(20, 20), (21, 150), (150, 20), (47, 33)]:
        y, x = np.indices(shape)
        noise = random.normal(size=shape)
        odd = [noise, noise > 0, noise > 2, noise * 1e-20, noise - 50, y, (x + y) % 2, y % 4 == 0]
        features = CLEANING.transform([*odd, x == 0, x + y == 0])
        assert ((features >= 0) & (features <= 1)).all()


def test_clean_is_true_or_false():
    with pytest.raises(ValueError, match="clean must be True or False"):
        ConcavityContour(clean="no").transform(np.zeros((1, 5, 5)))


@pytest.mark.parametrize("clean", [True, False])
def test_a_saved_model_cleans_if_it_did(clean):
    model = make_pipeline(ConcavityContour(clean=clean), SVC()).fit(*digits(60, 1))
    save(model, "m.svm")
    dirty = [specked()[1]]
    for again in (load("m.svm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(again[0].transform(dirty), model[0].transform(dirty))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("kind", ["file", "pickle"])
def test_a_released_model_does_not_clean(kind):
    if kind == "file":
        old = load(MODELS / "format-1/images.svm")
    else:
        with zipfile.ZipFile(MODELS / "pickles/pickles.zip") as archive:
            old = load(archive.extract("images"), allow_pickle=True)
    dirty = [specked()[1]]
    np.testing.assert_array_equal(old[0].transform(dirty), PLAIN.transform(dirty))


@pytest.mark.parametrize("kind", ["clean paper", *SINGLE_KINDS])
def test_a_blank_box_is_called_blank(kind):
    blanks = paper.scans(np.zeros((20, 28, 28), np.uint8), paper.DIRT[kind])
    assert set(usual().reasons(STEPS, blanks)) == {BLANK}


@pytest.mark.parametrize("gap", [-1, 4])
def test_two_digits_are_too_many(gap):
    images = digits(60, 1)[0]
    partners = zip(images, np.random.default_rng(0).permutation(images), strict=True)
    pairs = paper.scans(paper.side_by_side(left, right, gap) for left, right in partners)
    assert np.mean(usual().reasons(STEPS, pairs) == CROWDED) > 0.95


def test_one_digit_passes_even_for_an_encoding_that_does_not_clean():
    images = digits(60, 1)[0]
    boxes = [*images, *paper.scans(images, [paper.ruled_line]), np.full((40, 40), 200)]
    reasons = usual().reasons([ConcavityEncoding(clean=False)], boxes)
    assert reasons.dtype == object
    assert reasons.tolist() == [""] * 120 + [BLANK]


def test_what_training_showed_is_usual():
    random = np.random.default_rng(0)
    numbers = [written(str(number), random) for number in random.integers(10, 100, 220)]
    blank = np.zeros_like(numbers[0])
    fitted = CharacterProfile.fit(STEPS, numbers[:200] + [blank] * 10)
    assert set(fitted.reasons(STEPS, [*numbers[200:], blank])) == {""}
    assert fitted.reasons(STEPS, [written("2468", random)]).tolist() == [CROWDED]


@pytest.mark.parametrize("images", [np.zeros((3, 8, 8)), load_digits().images[:1]])
def test_a_fit_to_next_to_nothing_holds_floats_and_passes_digits(images):
    fitted = CharacterProfile.fit(STEPS, images)
    assert all(np.asarray(value).dtype.kind == "f" for value in astuple(fitted)[:-1])
    assert fitted.blanks is None
    assert set(fitted.reasons(STEPS, load_digits().images[:50])) == {""}
