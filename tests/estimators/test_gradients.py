"""The gradient-direction features, against plain references and on real digits."""

import numpy as np
import pytest
from exporting.running import Exported
from PIL import Image
from scipy import ndimage
from sklearn.pipeline import make_pipeline

from benchmarks.data import mnist
from suresvm import SVC, RejectClassifier, export, load, save
from suresvm.features import GradientDirections
from suresvm.images import gradients


@pytest.fixture(scope="module")
def written(real_data):
    images, digits = mnist(real_data, "t10k")
    return images[:300], digits[:300]


@pytest.mark.parametrize("shape", [(8, 8), (28, 28), (50, 21), (200, 333)])
def test_a_thumbnail_is_pillows(shape):
    image = np.random.default_rng(0).random(shape).astype(np.float32)
    theirs = Image.fromarray(image).resize((32, 32), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(gradients.thumbnails(image, *shape), theirs, atol=1e-5)


@pytest.mark.parametrize("k", range(8))
def test_an_edge_is_in_the_plane_of_its_direction(k):
    y, x = np.indices((32, 32)) - 15.5
    ramp = (np.cos(k * np.pi / 4) * x + np.sin(k * np.pi / 4) * y).clip(-4, 4)
    transformer = GradientDirections(ink="light", clean=False, moments=False)
    energy = np.square(transformer.transform([ramp + 4])).reshape(8, -1).sum(axis=1)
    assert energy[k] > 0.95
    assert energy.sum() == pytest.approx(1)
    assert transformer.get_feature_names_out()[36 * k] == f"{gradients.DIRECTIONS[k]}_0_0"


def test_the_ink_is_what_scipys_opening_leaves_of_a_stained_character(written):
    small = gradients.thumbnails(written[0][:20].astype(float), 28, 28)
    stained = 100 + 0.5 * small
    stained[:, :, 18:] += 40  # broader than any stroke
    for image, digit in zip(stained, small, strict=True):
        paper = ndimage.grey_opening(image, 13, mode="nearest")
        ink = gradients.ink_of(image[..., None], 1, clean=True)[0].ravel()
        assert np.corrcoef(ink, (image - paper).ravel())[0, 1] > 0.97
        assert np.corrcoef(ink, digit.ravel())[0, 1] > 0.9


def test_polarity_scale_colour_and_batch_change_nothing(written):
    images, transform = written[0][:70], GradientDirections().transform
    expected = transform(images)
    np.testing.assert_allclose(transform(images / 255), expected, atol=1e-3)
    np.testing.assert_allclose(transform(images.reshape(70, -1)), expected)
    np.testing.assert_allclose(transform([images[69]])[0], expected[69], atol=1e-7)
    np.testing.assert_allclose(transform(images[..., None].repeat(3, 3)), expected, atol=1e-3)
    assert np.linalg.norm(transform(255 - images) - expected, axis=1).max() < 0.1


def test_moments_undo_a_shift(written):
    boxes = np.pad(written[0][:20], ((0, 0), (2, 2), (2, 2)))
    moved = GradientDirections().transform(np.roll(boxes, (2, -2), axis=(1, 2)))
    of_box, normalised = np.split(moved - GradientDirections().transform(boxes), 2, axis=1)
    assert np.linalg.norm(normalised) < 0.3 * np.linalg.norm(of_box)


@pytest.mark.parametrize("shade", [0, 0.5, 255, -3])
def test_a_blank_image_of_any_size_gives_zeros(shade):
    images = [np.full(shape, shade) for shape in ((1, 1), (1, 90), (40, 37))]
    assert not GradientDirections().transform(images).any()


@pytest.mark.parametrize("options", [{"ink": "blue"}, {"moments": "yes"}, {"clean": 2}])
def test_a_wrong_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        GradientDirections(**options).transform(np.zeros((1, 8, 8)))


@pytest.mark.parametrize(
    "options",
    [{}, {"ink": "light", "clean": False}, {"moments": False, "image_shape": (28, 24, 3)}],
)
def test_it_saves_and_exports(written, options, tmp_path):
    images, digits = written[0][:260, :, 2:-2], written[1][:260]
    options = {"image_shape": (28, 24), **options}
    if len(options["image_shape"]) == 3:
        images = images[..., None] * np.array([1, 0.5, 0.25])
    rows = images.reshape(260, -1)
    model = make_pipeline(GradientDirections(**options), SVC(C=10)).fit(rows[:200], digits[:200])
    save(model, "model.svm")
    np.testing.assert_array_equal(load("model.svm").predict_proba(rows), model.predict_proba(rows))
    exported = Exported.of(model, tmp_path)
    exported.check_agrees(model, rows[200:])
    exported.check_agrees(model, rows[:1])


def test_an_export_says_which_check_it_lacks_and_what_it_cannot_take(written, tmp_path):
    rows, digits = written[0][:200].reshape(200, -1), written[1][:200]
    gate = RejectClassifier(make_pipeline(GradientDirections(image_shape=(28, 28)), SVC()), 0)
    with pytest.warns(UserWarning, match="several characters"):
        exported = Exported.of(gate.fit(rows, digits), tmp_path)
    assert exported.answers(np.array([rows[0], 0 * rows[0]]))["accepted"].tolist() == [True, False]
    with pytest.raises(ValueError, match="image_shape"):
        export(make_pipeline(GradientDirections(), SVC()).fit(rows, digits), "any.onnx")
